// Where the command reads and writes, and what it says of odd files.

#include <sys/stat.h>

#include <csignal>

#include "support/shell.hpp"

namespace files_test {
namespace {

using namespace support;
using enum data_type;

TEST_CASE_FIXTURE(shell, "a model goes through standard input and output, and the report aside") {
  ok("optimize demo.onnx -o fused.onnx");
  const std::string fused = folder.read("fused.onnx");
  for (const char* arguments :
       {"optimize - -o - < demo.onnx", "optimize demo.onnx -o /dev/stdout"}) {
    CHECK((ok(arguments) == fused));
    CHECK(err.starts_with("before: "));
  }
  folder.write("log", "kept");
  ok("optimize demo.onnx -o /dev/stdout >> log");
  CHECK((folder.read("log") == "kept" + fused));
  fails(1, "check - < log", "standard input: the file is truncated");
}

TEST_CASE_FIXTURE(shell, "a link to nothing is followed, and an edit in place keeps the owner") {
  fs::create_symlink("real.onnx", folder / "link.onnx");
  ok("optimize demo.onnx -o link.onnx");
  CHECK((fs::is_symlink(folder / "link.onnx") && fs::is_regular_file(folder / "real.onnx")));
  const std::string file = folder / "real.onnx";
  const uid_t owner = chown(file.c_str(), 65534, 65534) == 0 ? 65534 : getuid();
  ok("optimize real.onnx -o real.onnx");
  struct stat after{};
  REQUIRE(stat(file.c_str(), &after) == 0);
  CHECK(after.st_uid == owner);
}

TEST_CASE("an interrupted write is private, leaves the old file, and leaves no other") {
  const scratch_folder folder;
  folder.write("secret", "old");
  fs::permissions(folder / "secret", fs::perms::owner_read | fs::perms::owner_write);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    try {
      labelfuse::file_set().add(folder / "secret", [&](std::ostream& /*out*/) {
        for (const auto& entry : fs::directory_iterator(folder.path)) {
          if ((entry.status().permissions() & ~fs::perms::owner_all) != fs::perms::none) _exit(1);
        }
        std::raise(SIGINT);
      });
    } catch (const labelfuse::error&) {
      _exit(2);
    }
    _exit(3);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WTERMSIG(status) == SIGINT);
  CHECK(folder.read("secret") == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
}

TEST_CASE_FIXTURE(shell,
                  "external data is found in a cache of links, and in a function's defaults") {
  graph_builder graph;
  graph.op("Mul", {graph.input("x", float32), graph.constant(floats({10}), {1})}, {}, "y");
  folder.write("blobs/2", make_external(graph.graph, "weights.bin"));
  onnx::ModelProto model = graph.ending_in("y", float32);
  SUBCASE("an initializer") {}
  SUBCASE("a default") {
    onnx::AttributeProto weight;
    weight.mutable_t()->Swap(model.mutable_graph()->mutable_initializer(0));
    model.mutable_graph()->mutable_initializer(0)->set_name(weight.t().name());
    const std::string bytes = weight.SerializeAsString();
    // Field 11, which older releases of ONNX do not know.
    REQUIRE(model.add_functions()->MergeFromString(
        std::string{'\x5A', static_cast<char>(bytes.size())} + bytes));
  }
  folder.write("blobs/1", model.SerializeAsString());
  folder.write("copy/weights.bin", "taken");
  fs::create_directory(folder / "snapshot");
  fs::create_symlink("../blobs/1", folder / "snapshot/m.onnx");
  fs::create_symlink("../blobs/2", folder / "snapshot/weights.bin");
  ok("optimize snapshot/m.onnx -o copy/m.onnx");
  CHECK(folder.read("copy/weights.bin.1") == folder.read("blobs/2"));
  CHECK(contains(folder.read("copy/m.onnx"), "weights.bin.1"));
  ok("optimize snapshot/m.onnx -o /dev/null");
  CHECK(!fs::exists("/dev/weights.bin"));
}

TEST_CASE_FIXTURE(shell, "odd text files get a notice, or an error that names them") {
  folder.write("cities.txt", "Hue\nHanoi");
  ok("build cities.txt -o m.onnx --encoding windows-1258");
  folder.write("table.csv", ok("export m.onnx"));
  CHECK(out.ends_with("Hanoi,1\n"));
  ok("build table.csv -o m.onnx --key key");
  CHECK(contains(err, R"(the column "value" is ignored)"));
  folder.write("names.txt", "no\nyes \n");
  ok("annotate demo.onnx -o m.onnx --column probabilities --names names.txt");
  CHECK(contains(err, R"(names.txt: line 2: "yes ")"));
  folder.write("empty.txt", "");
  fails(1, "annotate demo.onnx -o m.onnx --column label --names empty.txt",
        "labelfuse: empty.txt: the file is empty");
  fails(2, "optimise demo.onnx", "the nearest is optimize");
  fails(2, "verify demo.onnx demo.onnx", "python -m labelfuse verify A B");
}

TEST_CASE_FIXTURE(shell, "a decline is reported once, with a count and the flag that lifts it") {
  graph_builder graph(4);
  for (const char* column : {"a", "b", "c"}) {
    const std::string codes =
        graph.encoder(graph.input(column, string), texts({"a"}), ints({1, 0}));
    graph.output(graph.encoder(codes, ints({1, 1}), ints({2, 3, 0})), int64);
  }
  labelfuse::save_model(graph.model(), folder / "m.onnx");
  CHECK(contains(ok("optimize m.onnx -o m.onnx"), "fuse_encoders x 3: "));
  CHECK(out.find("--semantics runtime") == out.rfind("--semantics runtime"));
}

}  // namespace
}  // namespace files_test
