// Whole models: ONNX Runtime's latency before and after, its kernel, its offline optimiser, and how
// our own time grows.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "data.hpp"
#include "labelfuse/graph.hpp"
#include "labelfuse/ir/message_facts.hpp"
#include "race.hpp"
#include "support/graph_builder.hpp"
#include "support/sample_inputs.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;
using namespace support;
using labelfuse::detail::concat;
using enum data_type;

// Of a process that loads the model and runs it once, in megabytes.
double peak_memory(const fs::path& measured, const fs::path& original, std::int64_t rows) {
  const fs::path peak = fs::path(LABELFUSE_SCRATCH) / "peak";
  const std::string command = concat({"env time -f %M -o '", peak.string(), "' '",
                                      fs::read_symlink("/proc/self/exe").string(), "' --run '",
                                      measured.string(), "' '", original.string(), "' ", rows});
  require(std::system(command.c_str()) == 0, command);
  double kilobytes = 0;
  std::ifstream(peak) >> kilobytes;
  return kilobytes / 1024;
}

// 0 if it has none.
std::size_t widest_one_hot(const onnx::ModelProto& model) {
  std::size_t widest = 0;
  for (const onnx::NodeProto& each : model.graph().node()) {
    if (each.op_type() != "OneHotEncoder") continue;
    for (const char* list : {"cats_strings", "cats_int64s"})
      widest = std::max(widest, labelfuse::detail::items_of(each, list).size());
  }
  return widest;
}

// Default optimisation level, one thread, and inputs from each column's own keys.
void latency(benchmark::State& state, const fs::path& file, std::int64_t rows,
             bool allow_rounding) {
  const fs::path fused_file = fs::path(LABELFUSE_SCRATCH) / "latency.onnx";
  labelfuse::model_file model(file);
  const tensors inputs = sample_inputs(model.proto(), rows, 0, 1);
  const bool is_wide = rows > 1 && widest_one_hot(model.proto()) > 0;
  labelfuse::optimize(model.proto(), {.allow_rounding = allow_rounding});
  model.save(fused_file);
  const tensors before = session(file).run(inputs);
  const tensors after = session(fused_file).run(inputs);
  require(allow_rounding || before == after, file.string() + " changed its answers");
  if (allow_rounding && rows > 1) state.counters["error"] = largest_difference(before, after);
  const std::size_t runs = rows == 1 ? 50 : 1;
  // Two sessions of one model differ by a few percent with where their memory lies, so each
  // contender takes turns with several.
  const auto with = [&](const fs::path& path) {
    std::vector<std::function<void()>> calls(is_wide ? 3 : 5);
    for (auto& call : calls) call = session(path, optimiser::on).prepare(inputs);
    return [calls, runs, turn = std::size_t{0}](stopwatch& watch) mutable {
      const auto& call = calls[turn++ % calls.size()];
      call();
      watch.restart();
      for (std::size_t run = 0; run < runs; ++run) call();
      watch.stop();
      return std::uint64_t{0};
    };
  };
  try {
    race(state, runs, {{"optimised", with(fused_file)}, {"original", with(file)}});
  } catch (const std::exception&) {
    state.SkipWithError("ONNX Runtime cannot load it at the default level");
  }
  if (!is_wide) return;
  state.counters["MB:optimised"] = peak_memory(fused_file, file, rows);
  state.counters["MB:original"] = peak_memory(file, file, rows);
}

void kernel(benchmark::State& state, std::size_t size) {
  const labelfuse::encoder<std::string, std::int64_t> table(distinct_keys(strings(), size),
                                                            distinct_keys(dense(), size), -1);
  const std::vector<std::string> queries = queries_for(strings(), size, 1'000'000);
  const tensors inputs{{"input", vector_of(queries)}};
  const session runtime(labelfuse::make_model(table), optimiser::on);
  const std::uint64_t theirs = digest(runtime.run(inputs).at("output").items.words.span());
  std::vector<std::int64_t> found(queries.size());
  race(state, queries.size(),
       {{"labelfuse",
         [&](stopwatch& watch) {
           table.apply(queries, found);
           watch.stop();
           return digest(found);
         }},
        {"onnxruntime", [&, run = runtime.prepare(inputs)](stopwatch& watch) {
           run();
           watch.stop();
           return theirs;
         }}});
}

// A process of its own, which GNU time watches for its peak memory. `result` is the model it
// writes.
contender process(benchmark::State& state, const std::string& name, const std::string& command,
                  const std::string& result, const tensors& probes = {}) {
  return {name, [=, &state, checked = std::optional<std::uint64_t>()](stopwatch& watch) mutable {
            const fs::path folder = LABELFUSE_SCRATCH;
            fs::remove(folder / result);
            watch.restart();
            const int status =
                std::system(concat({"cd '", folder.string(), "' && env time -f %M -o peak ",
                                    command, " >/dev/null"})
                                .c_str());
            watch.stop();
            require(status == 0, command);
            double kilobytes = 0;
            std::ifstream(folder / "peak") >> kilobytes;
            state.counters["MB:" + name] = kilobytes / 1024;
            if (!checked)
              checked =
                  probes.empty()
                      ? fs::file_size(folder / result)
                      : digest(session(folder / result).run(probes).at("y").items.words.span());
            return *checked;
          }};
}

// string -> string -> int64, in the form that ONNX Runtime fuses. Returns some of its keys.
tensors write_two_tables(std::size_t size) {
  graph_builder graph(4);
  std::vector<std::string> middles = queries_for(strings(), size, size);
  std::vector<std::int64_t> values = distinct_keys(dense(), size);
  middles.emplace_back("?");
  values.push_back(-1);
  const raw_column keys = texts(distinct_keys(strings(), size));
  graph.encoder(graph.encoder(graph.input("x", string, shape{-1}), keys, texts(middles)), keys,
                ints(values), "y");
  labelfuse::save_model(graph.ending_in("y", int64), fs::path(LABELFUSE_SCRATCH) / "two.onnx");
  return {{"x", vector_of(queries_for(strings(), size, 10'000))}};
}

const char* const optimize_command = "'" LABELFUSE_COMMAND "' optimize two.onnx -o ours.onnx";

void file_to_file(benchmark::State& state, std::size_t size) {
  const tensors probes = write_two_tables(size);
  const std::string self = concat({"'", fs::read_symlink("/proc/self/exe").string(), "' "});
  race(state, 1,
       {process(state, "labelfuse", optimize_command, "ours.onnx", probes),
        process(state, "onnxruntime", self + "--onnxruntime two.onnx theirs.onnx", "theirs.onnx",
                probes),
        process(state, "protobuf_copy", self + "--protobuf two.onnx copy.onnx", "copy.onnx",
                probes)});
}

void command_threads(benchmark::State& state, std::size_t size) {
  write_two_tables(size);
  // Or the kernel writes that file out on the second core, during the race.
  ::sync();
  race(state, 1,
       {process(state, "two_threads", concat({optimize_command, " --threads 2"}), "ours.onnx"),
        process(state, "one_thread", optimize_command, "ours.onnx")},
       450 * size);
}

// For contenders that are given different inputs.
contender any_result(const contender& timed) {
  return {timed.name, [timed](stopwatch& watch) { return timed.run(watch) > 0 ? 1U : 0U; }};
}

void build_from_csv(benchmark::State& state) {
  std::vector<contender> sizes;
  for (const auto& [name, rows] : {std::pair{"small", 1'000'000U}, {"tenfold", 10'000'000U}}) {
    std::ofstream table(fs::path(LABELFUSE_SCRATCH) / concat({name, ".csv"}));
    table << "key,value\n";
    for (unsigned row = 0; row < rows; ++row) table << word(row) << ',' << row % 1000 << ".25\n";
    const contender build =
        process(state, name,
                concat({"'" LABELFUSE_COMMAND "' build ", name,
                        ".csv -o built.onnx --key key --value value --value-type float"}),
                "built.onnx");
    sizes.push_back(any_result(build));
  }
  race(state, 1, sizes, 2'000'000'000);
}

onnx::ModelProto long_chain(std::size_t nodes) {
  graph_builder graph;
  std::string end = graph.input("x", int64);
  for (std::size_t at = 0; at < nodes / 4; ++at) {
    end = graph.cast(
        graph.cast(graph.encoder(graph.op("Identity", {end}), ints({0, 1}), ints({1, 0, 2})),
                   uint32),
        int64);
  }
  return graph.ending_in(end, int64);
}

onnx::ModelProto wide_concat(std::size_t nodes) {
  graph_builder graph;
  names columns;
  while (columns.size() < nodes / 3)
    columns.push_back(graph.encoder(graph.input(concat({"x", columns.size()}), string),
                                    texts({"a", "b"}), ints({0, 1, 2})));
  const std::string joined = graph.concat(columns);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    columns[at] = graph.encoder(graph.pick(joined, static_cast<std::int64_t>(at)), ints({0, 1}),
                                ints({5, 6, 7}));
  }
  return graph.ending_in(graph.cast(graph.concat(columns), float32), float32);
}

void scaling(benchmark::State& state, onnx::ModelProto (*make)(std::size_t),
             unsigned size = 10'000) {
  std::vector<contender> sizes;
  for (const auto& [name, nodes] : {std::pair{"small", size}, {"tenfold", 10 * size}}) {
    labelfuse::save_model(make(nodes), fs::path(LABELFUSE_SCRATCH) / concat({name, ".onnx"}));
    sizes.push_back(any_result(process(
        state, name, concat({"'" LABELFUSE_COMMAND "' optimize ", name, ".onnx -o ours.onnx"}),
        "ours.onnx")));
  }
  race(state, 1, sizes, 500'000'000);
}

void add_latency(const fs::path& file) {
  labelfuse::model_file model(file);
  const bool batches = takes_batches(model.proto());
  // For 10,000 rows, each copy of a hashed one-hot would take 2.6 GB.
  const std::int64_t batch = widest_one_hot(model.proto()) > 10'000 ? 500 : 10'000;
  const bool rounds =
      std::ranges::any_of(labelfuse::optimize(model.proto(), {.allow_rounding = true}).applied,
                          &labelfuse::rewrite_record::rounds);
  for (const bool allow_rounding : {false, true}) {
    for (const std::int64_t rows : {std::int64_t{1}, batch}) {
      if ((rows > 1 && !batches) || (allow_rounding && !rounds)) continue;
      add(concat({allow_rounding ? "rounding/" : "latency/",
                  labelfuse::detail::printable(file.stem().string()), "/", rows}),
          rows == 1 ? 100 : 15, [=](auto& state) { latency(state, file, rows, allow_rounding); });
    }
  }
}

// Ten one-hots into a tree that tests a hundred categories of each.
onnx::ModelProto wide_one_hots(std::size_t categories) {
  graph_builder graph;
  names words(categories / 10);
  for (std::size_t at = 0; at < words.size(); ++at) words[at] = word(at);
  names columns;
  while (columns.size() < 10)
    columns.push_back(graph.op("ml.OneHotEncoder",
                               {graph.input(concat({"x", columns.size()}), string)},
                               {{"cats_strings", texts(words)}, {"zeros", 0}}));
  const std::string matrix = graph.op(
      "Reshape",
      {graph.concat(columns, -1), graph.list({-1, static_cast<std::int64_t>(categories)})});
  std::vector<split> splits(1000);
  for (std::size_t at = 0; at < splits.size(); ++at)
    splits[at] = {static_cast<std::int64_t>(at * categories / 1000), "BRANCH_LEQ", 0.5F};
  return graph.ending_in(graph.stumps(matrix, splits), float32);
}

}  // namespace

void add_model_benchmarks(const std::vector<std::string>& folders) {
  add("scaling/chain", 5, [](auto& state) { scaling(state, long_chain); });
  add("scaling/wide_concat", 5, [](auto& state) { scaling(state, wide_concat); });
  add("scaling/one_hots", 5, [](auto& state) { scaling(state, wide_one_hots, 20'000); });
  add("scaling/build", 3, build_from_csv);
  add("threads_command/strings/10000000", 9,
      [](auto& state) { command_threads(state, 10'000'000); });
  if (!has_runtime) return;
  add("file_to_file/strings/1000000", 5, [](auto& state) { file_to_file(state, 1'000'000); });
  add("kernel/strings/1000", 7, [](auto& state) { kernel(state, 1000); });
  add("kernel/strings/1000000", 7, [](auto& state) { kernel(state, 1'000'000); });
  for (const std::string& folder : folders) {
    for (const fs::path& file : models_in(folder)) add_latency(file);
  }
}

}  // namespace bench
