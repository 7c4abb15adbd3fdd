// usage: labelfuse_benchmarks [--benchmark_filter=REGEX] [FOLDER_OF_MODELS...]

#include <exception>
#include <fstream>
#include <iostream>

#include "labelfuse/proto/model_file.hpp"
#include "race.hpp"
#include "support/sample_inputs.hpp"

namespace {

// What needs a process of its own: a run whose memory is measured, and the file-to-file peers.
bool run_as_peer(const std::vector<std::string>& arguments) {
  if (arguments.size() == 4 && arguments[0] == "--run") {
    const support::tensors inputs = support::sample_inputs(
        labelfuse::model_file(arguments[2]).proto(), std::stoll(arguments[3]), 0, 1);
    support::session(std::filesystem::path(arguments[1]), support::optimiser::on).prepare(inputs)();
    return true;
  }
  if (arguments.size() != 3 || (arguments[0] != "--onnxruntime" && arguments[0] != "--protobuf"))
    return false;
  if (arguments[0] == "--onnxruntime") {
    support::optimise_offline(arguments[1], arguments[2]);
    return true;
  }
  std::ifstream in(arguments[1], std::ios::binary);
  std::ofstream out(arguments[2], std::ios::binary);
  onnx::ModelProto model;
  bench::require(model.ParseFromIstream(&in) && model.SerializeToOstream(&out),
                 "copying with protobuf");
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (run_as_peer(arguments)) return 0;
  bench::add_table_benchmarks();
  bench::add_static_benchmarks();
  bench::add_pipeline_benchmarks(arguments);
  bench::add_model_benchmarks(arguments);
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
