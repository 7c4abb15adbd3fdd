#pragma once

// The built command, run as a user runs it, in a folder that holds the demo model.

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/expect.hpp"

namespace support {

struct shell {
  shell() { fs::copy(LABELFUSE_DEMO_MODEL, folder / "demo.onnx"); }

  // The exit status. `before` is shell text, such as a limit.
  int run(const std::string& arguments, const std::string& before = "") {
    const int status = std::system(("cd '" + folder.path.string() + "' && (" + before +
                                    " exec '" LABELFUSE_COMMAND "' " + arguments + ") >out 2>err")
                                       .c_str());
    out = folder.read("out");
    err = folder.read("err");
    return WEXITSTATUS(status);
  }

  std::string ok(const std::string& arguments) {
    const int status = run(arguments);
    REQUIRE_MESSAGE(status == 0, arguments, ": ", err);
    return out;
  }

  nlohmann::json json(const std::string& arguments) {
    return nlohmann::json::parse(ok(arguments + " --json"));
  }

  void fails(int expected, const std::string& arguments, std::string_view cause,
             const std::string& before = "") {
    CHECK_MESSAGE(run(arguments, before) == expected, arguments);
    CHECK_MESSAGE(contains(err, cause), err);
    CHECK(out.empty());
  }

  scratch_folder folder;
  std::string out;
  std::string err;
};

}  // namespace support
