// Whichever write of a command fails, it says so and leaves every file as it was.

#include <map>

#include "support/shell.hpp"

namespace failed_writes_test {
namespace {

using namespace support;
using enum data_type;

// A lookup and two files of weights in a/, and an old file for each result in b/.
struct disk : shell {
  disk() {
    graph_builder graph;
    std::string result = graph.encoder(graph.input("x", string), texts({"a"}), floats({1, 0}));
    for (const std::string location : {"w.bin", "deep/er/v.bin"}) {
      result = graph.op("Mul", {result, graph.constant(floats(std::vector(3000, 2.F)), {3000})});
      folder.write("a/" + location, make_external(graph.graph, location));
    }
    labelfuse::save_model(graph.ending_in(result, float32), folder / "a/m.onnx");
    folder.write("names.txt", "no\nyes\n");
    for (const char* old : {"b/m.onnx", "b/front.onnx", "b/t.hpp"}) folder.write(old, old);
  }

  [[nodiscard]] std::map<fs::path, std::string> contents() const {
    std::map<fs::path, std::string> all;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path))
      all[entry.path()] = entry.is_regular_file() ? folder.read(entry.path()) : "";
    all.erase(folder / "out");
    all.erase(folder / "err");
    return all;
  }

  void fails_cleanly(const std::string& arguments, std::string_view cause,
                     const std::string& before = "") {
    const auto old = contents();
    fails(1, arguments, cause, before);
    CHECK_MESSAGE((contents() == old), arguments);
  }

  // Fails the first call, then the second, and so on. Returns how many there are.
  int fail_each_call(const std::string& arguments) {
    const auto old = contents();
    for (int call = 1;; ++call) {
      const int status = run(arguments,
                             "export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 "
                             "LD_PRELOAD='" LABELFUSE_FAILING_DISK "' FAIL_CALL=" +
                                 std::to_string(call) + ";");
      INFO(arguments, ": ", err);
      if (!err.starts_with("failing ")) {
        CHECK(status == 0);
        for (const auto& [path, bytes] : contents()) CHECK(!contains(path.string(), ".labelfuse-"));
        return call - 1;
      }
      REQUIRE(status == 1);
      CHECK(contains(err, ": cannot be written: No space left on device"));
      CHECK(out.empty());
      REQUIRE((contents() == old));
    }
  }
};

TEST_CASE_FIXTURE(disk, "each write, sync, close and rename of each command may fail") {
  for (const std::string command :
       {"optimize demo.onnx", "unzip demo.onnx", "select demo.onnx --keep label",
        "rename demo.onnx --map label=class", "recode demo.onnx --column label --add 1",
        "annotate demo.onnx --column probabilities --names names.txt", "build names.txt",
        "splice demo.onnx names.txt --after label --base 0 --value-type string",
        "codegen a/m.onnx --name table"})
    CHECK(fail_each_call(command + " -o b/m.onnx") >= 5);
  CHECK(fail_each_call("optimize a/m.onnx -o a/m.onnx") >= 5);
  CHECK(fail_each_call("optimize a/m.onnx -o b/m.onnx") >= 17);
  CHECK((folder.read("b/deep/er/v.bin") == folder.read("a/deep/er/v.bin")));
}

TEST_CASE_FIXTURE(disk, "detach replaces all of its files or none") {
  SUBCASE("old files") {}
  SUBCASE("a new front") { fs::remove(folder / "b/front.onnx"); }
  CHECK(fail_each_call("detach a/m.onnx -o b/m.onnx --tables b/front.onnx --header b/t.hpp "
                       "--name t") >= 29);
  CHECK(contains(folder.read("b/front.onnx"), "x_code"));
  CHECK(contains(folder.read("b/t.hpp"), "x_code"));
}

TEST_CASE_FIXTURE(disk, "a write that stops halfway is a failure") {
  for (const std::string blocks : {"1", "9", "23"})
    fails_cleanly("optimize a/m.onnx -o b/m.onnx", "File too large", "ulimit -f " + blocks + ";");
}

TEST_CASE_FIXTURE(disk, "a result that standard output cannot take is a failure") {
  for (const std::string command :
       {"export a/m.onnx", "export a/m.onnx --json", "inspect a/m.onnx", "inspect a/m.onnx --dot",
        "check a/m.onnx", "lookup a/m.onnx a", "annotations a/m.onnx --json",
        "optimize a/m.onnx -o -", "detach a/m.onnx -o - --tables b/front.onnx"})
    fails_cleanly(command + " > /dev/full", "standard output cannot be written");
  fails_cleanly("detach a/m.onnx -o b/m.onnx --tables /dev/full", "/dev/full: cannot be written");
}

TEST_CASE_FIXTURE(disk, "no result replaces a file that the command reads") {
  fs::create_symlink("a/w.bin", folder / "link");
  for (const char* arguments :
       {"optimize a/m.onnx -o a/w.bin", "optimize a/m.onnx -o link",
        "optimize - -o a/w.bin < a/m.onnx", "codegen a/m.onnx --name t -o a/deep/../w.bin",
        "detach a/m.onnx -o b/m.onnx --tables a/w.bin",
        "detach a/m.onnx -o a/m.onnx --header a/deep/er/v.bin --name t",
        "annotate demo.onnx --column probabilities --names names.txt -o names.txt"})
    fails_cleanly(arguments, "is not replaced");
  // A copy of the weights makes way for a result of its name.
  ok("detach a/m.onnx -o b/m.onnx --tables b/w.bin");
  CHECK((folder.read("b/w.bin.1") == folder.read("a/w.bin")));
}

TEST_CASE_FIXTURE(disk, "a model that is saved through a link names no other model's weights") {
  folder.write("b/m.onnx", "old");
  folder.write("b/w.bin", "taken");
  fs::create_symlink("b/m.onnx", folder / "current.onnx");
  ok("optimize a/m.onnx -o current.onnx");
  CHECK(contains(folder.read("b/m.onnx"), "w.bin.1"));
  CHECK((folder.read("w.bin.1") == folder.read("a/w.bin")));
}

TEST_CASE_FIXTURE(disk, "a failed save changes neither the model_file nor a file") {
  labelfuse::model_file file(folder / "a/m.onnx");
  folder.write("b/w.bin", "taken");
  const std::string message = file.proto().SerializeAsString();
  const auto old = contents();
  {
    labelfuse::file_set files;
    file.save(folder / "b/m.onnx", files);
    expect_error(labelfuse::errc::invalid_argument, "two files",
                 [&] { labelfuse::save_text("", folder / "b/../b/m.onnx", files); });
    expect_error(labelfuse::errc::io_error, "none is written", [&] { files.commit(); });
  }
  {
    labelfuse::file_set files;
    files.protect(folder / "b/m.onnx");
    expect_error(labelfuse::errc::invalid_argument, "is not replaced",
                 [&] { file.save(folder / "b/m.onnx", files); });
  }
  expect_error(labelfuse::errc::invalid_argument, "weights",
               [&] { labelfuse::save_model(file, folder / "a/w.bin"); });
  CHECK((contents() == old));
  CHECK((file.proto().SerializeAsString() == message));
  file.save(folder / "b/m.onnx");
  CHECK(contains(file.proto().SerializeAsString(), "w.bin.1"));
}

}  // namespace
}  // namespace failed_writes_test
