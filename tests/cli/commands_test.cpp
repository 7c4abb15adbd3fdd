// The built command, run as a user runs it.

#include <bit>

#include "support/shell.hpp"

namespace commands_test {
namespace {

using namespace support;
using enum data_type;

TEST_CASE_FIXTURE(shell, "optimize reports before and after") {
  CHECK(ok("optimize demo.onnx -o fused.onnx")
            .starts_with("before: 22 nodes, 6 encoders, 13 entries, 0 one-hots; widest matrix: 2 "
                         "columns\nafter:  4 nodes"));
  CHECK(contains(ok("optimize demo.onnx -o again.onnx --explain --threads 2"), "fuse_imputer: \""));
  CHECK(folder.read("fused.onnx") == folder.read("again.onnx"));
  CHECK(
      json("optimize --disable fuse_imputer demo.onnx -o demo.onnx --semantics spec")["after"]
                                                                                     ["encoders"] ==
      4);
  CHECK(json("optimize demo.onnx -o demo.onnx")["after"]["encoders"] == 2);
}

TEST_CASE_FIXTURE(shell, "wrong usage is status 2") {
  fails(2, "", "Usage");
  fails(2, "optimise demo.onnx", "optimise");
  fails(2, "optimize demo.onnx", "--output");
  fails(2, "optimize demo.onnx -o o --disable typo", "typo");
  fails(2, "rename demo.onnx -o o", "--restore");
  fails(2, "rename demo.onnx -o o --map label", "no =");
  fails(2, "recode demo.onnx -o o --column label --map 1=x", "not a number");
  fails(2, "build words.txt -o o --key k", "word list");
  CHECK(contains(ok("build --help"), "--separator"));
  CHECK(ok("--version").starts_with("labelfuse 1."));
}

TEST_CASE_FIXTURE(shell, "bad input is status 1 from every command, and the old output stays") {
  folder.write("old", "precious");
  folder.write("cut.onnx", folder.read("demo.onnx").substr(0, 900));
  folder.write("names.txt", "a\n");
  for (const char* each :
       {"optimize -o old", "select -o old --keep a --json", "rename -o old --restore",
        "recode -o old --column a --add 1", "annotate -o old --column a --names names.txt",
        "annotations", "export", "inspect", "check", "codegen -o old --name a",
        "compile -o old --name a"}) {
    fails(1, std::string(each) + " cut.onnx", "cut.onnx: the file is truncated");
  }
  graph_builder graph;
  graph.op("ml.LabelEncoder", {graph.input("x", string)},
           {{"keys_strings", texts({"a", "b"})}, {"values_int64s", ints({1})}}, "y");
  labelfuse::save_model(graph.ending_in("y", int64), folder / "uneven.onnx");
  fails(1, "optimize uneven.onnx -o old",
        R"(uneven.onnx: LabelEncoder "y" has 2 keys but 1 value)");
  CHECK(run("check uneven.onnx --json") == 1);
  CHECK(nlohmann::json::parse(out)["findings"][0]["node"] == "y");
  CHECK(contains(ok("inspect uneven.onnx"), "cannot be read"));
  fails(1, "build names.txt -o old --key-type int32",
        "names.txt: ONNX Runtime has no kernel from int32");
  fails(1, "codegen demo.onnx -o old --name 'a;b' --node '#1'", "demo.onnx: ");
  fails(1, "build names.txt -o ./names.txt", "would replace the input");
  // As on a full disk, the write fails part of the way through.
  fails(1, "rename demo.onnx -o old --restore", "old: cannot be written", "ulimit -f 1;");
  CHECK(folder.read("old") == "precious");
  for (const auto& entry : fs::directory_iterator(folder.path))
    CHECK(entry.path().extension() != ".tmp");
}

TEST_CASE_FIXTURE(shell, "check finds weights that are missing or cut short") {
  graph_builder graph;
  graph.op("Mul", {graph.input("x", float32), graph.constant(floats({10}), {1})}, {}, "y");
  const std::string weights = make_external(graph.graph, "weights.bin");
  labelfuse::save_model(graph.ending_in("y", float32), folder / "m.onnx");
  CHECK(contains(ok("check m.onnx"), R"(warning: its external data "weights.bin" is missing)"));
  CHECK(run("check m.onnx --strict") == 1);
  folder.write("weights.bin", weights.substr(1));
  CHECK(run("check m.onnx") == 1);
  folder.write("weights.bin", weights);
  CHECK(ok("check m.onnx --strict").starts_with("0 errors, 0 warnings\nlooked at "));
}

TEST_CASE_FIXTURE(shell, "each edit refuses a tree that reads outside its row") {
  graph_builder graph;
  graph.op("Neg", {graph.stumps(graph.input("x", float32), {{-1, "BRANCH_LT", 1}})}, {}, "y");
  labelfuse::save_model(graph.ending_in("y", float32), folder / "m.onnx");
  for (const std::string edit : {"select --keep y", "rename --map y=z"})
    fails(1, edit + " -o out.onnx m.onnx", "feature -1");
  CHECK(!fs::exists(folder / "out.onnx"));
  ok("optimize -o out.onnx m.onnx");
  CHECK(contains(err, "feature -1"));
  CHECK((folder.read("out.onnx") == folder.read("m.onnx")));
}

TEST_CASE_FIXTURE(shell, "annotate, annotations, select, rename and recode") {
  folder.write("names.txt", "\xEF\xBB\xBFkept\r\n\r\n");
  ok("annotate demo.onnx -o m.onnx --column probabilities --names names.txt");
  CHECK(ok("annotations m.onnx") == "probabilities\tSlotNames\t2\n");
  ok("rename m.onnx -o m.onnx --map 'probabilities=[p]'");
  CHECK(
      json("recode m.onnx -o m.onnx --column label --add -1 --map 0=nan --type float")["checked"] ==
      true);
  CHECK(json("select m.onnx -o m.onnx --keep '[p]'")["outputs"] == names{"[p]"});
  CHECK(ok("annotations m.onnx --column '[p]'") == "kept\n\n");
  ok("annotate m.onnx -o m.onnx --column '[p]' --remove");
  CHECK(json("annotations m.onnx")["annotations"].empty());
  fails(1, "select m.onnx -o m.onnx --keep label", R"(choose from "[p]")");
}

TEST_CASE_FIXTURE(shell, "build, lookup and export") {
  folder.write("words.TXT", "NA\n[CLS]\n=1+1\ncheck\n");
  CHECK(ok("build words.TXT -o m.onnx --base 010 --default 0") ==
        "string -> int64, 4 entries, default 0\n");
  CHECK(ok("lookup m.onnx NA '[CLS]' check '' -- -x") ==
        "NA\t10\n[CLS]\t11\ncheck\t13\n\t0\t(default)\n-x\t0\t(default)\n");
  CHECK(json("lookup m.onnx na")["results"][0]["known"] == false);
  CHECK(contains(ok("export m.onnx"), "\n'=1+1,12\n"));
  CHECK(contains(err, "formula"));
  CHECK(contains(ok("export m.onnx --exact"), "\n=1+1,12\n"));
}

TEST_CASE_FIXTURE(shell, "any table survives export and build, and is shown safely") {
  const names keys{"",        " a ",  "key",  "a,b;\"c\"\r\n",
                   "\x1b[2J", "\xFF", "=1",   std::string(1, '\0'),
                   "-5",      "'-5",  "''-5", "'a"};
  const std::vector<double> values{0.1,
                                   -0.0,
                                   5e-324,
                                   not_a_number,
                                   std::bit_cast<double>(0xFFF0000000000123ULL),
                                   1 / 3.0,
                                   -1e308,
                                   HUGE_VAL,
                                   1,
                                   2,
                                   3,
                                   4};
  labelfuse::save_model(make_model(labelfuse::encoder<std::string, double>(keys, values, 2.5),
                                   labelfuse::model_options()),
                        folder / "m.onnx");
  for (const std::string flag : {"", "--exact"}) {
    folder.write("t.csv", ok("export m.onnx " + flag));
    ok("build t.csv -o rebuilt.onnx " +
       err.substr(err.find("--key key"), err.size() - err.find("--key key") - 1));
    CHECK((folder.read("rebuilt.onnx") == folder.read("m.onnx")));
    ok("splice m.onnx t.csv --replace input --encoding bytes -o spliced.onnx " + flag);
    CHECK(ok("export spliced.onnx " + flag) == folder.read("t.csv"));
  }

  const nlohmann::json table = json("export m.onnx");
  CHECK(table["keys"][5] == "\\xff");
  CHECK(table["values"][3] == "NaN");
  CHECK(ok("lookup m.onnx \"$(printf '\\033[2J')\"").starts_with("\\x1b[2J\t"));
}

TEST_CASE_FIXTURE(shell, "inspect fits a screen") {
  graph_builder graph;
  const std::string noise(500, '\x1b');
  for (int column = 0; column < 100; ++column) {
    const std::string input = graph.input(std::to_string(column) + noise, string);
    graph.output(graph.encoder(input, texts({noise, "a" + noise, "b" + noise, "c"}),
                               texts({noise, noise, noise, noise, "d" + noise}), "out" + input),
                 string);
  }
  labelfuse::save_model(graph.model(), folder / "wide.onnx");
  const std::string screen = ok("inspect wide.onnx");
  CHECK(std::ranges::count(screen, '\n') <= 40);
  CHECK(screen.size() < 3000);
  CHECK(!contains(screen, "\x1b"));
  CHECK(json("inspect wide.onnx")["encoders"].size() == 100);
  CHECK(contains(ok("inspect demo.onnx"), "optimize: 22 -> 4 nodes"));
  CHECK(ok("inspect demo.onnx --dot").starts_with("digraph"));
}

}  // namespace
}  // namespace commands_test
