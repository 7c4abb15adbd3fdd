// Whole pipelines without a runtime: the generated header and the predictor, beside ONNX Runtime on
// the exported model and beside nested ifs. Generated code is compiled when its case runs.

#include <dlfcn.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "pipeline_sources.hpp"
#include "support/sample_inputs.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;
using labelfuse::data_type;
using support::tensors;

constexpr std::size_t batch_rows = 10'000;
// So many different rows are scored singly that the processor cannot learn their branches.
constexpr std::size_t single_rows = 2'000;

std::string scratch(const std::string& name) {
  return (fs::path(LABELFUSE_SCRATCH) / name).string();
}

void shell(const std::string& command) { require(std::system(command.c_str()) == 0, command); }

// Returns the path of the result.
std::string build(const std::string& name, const std::string& source, const char* flags) {
  std::string path = scratch(name);
  std::ofstream(path + ".cpp") << source;
  shell(concat({LABELFUSE_COMPILE " -O2 -s -w ", flags, " '", path, ".cpp' -o '", path, "'"}));
  return path;
}

// Rows of known categories and of standard normal numbers, which is what the models learnt from.
class sample {
 public:
  sample(const onnx::ModelProto& model, const labelfuse::predictor& compiled)
      : all_(support::sample_inputs(model, batch_rows, 0, 1)) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (const labelfuse::port& each : compiled.inputs()) {
      column& own = columns_.emplace_back();
      support::raw_column& items = all_.at(each.name).items;
      if (each.type == data_type::float32) {
        while (own.floats.size() < batch_rows) own.floats.push_back(normal(random));
        items = support::floats(own.floats);
      } else if (each.type == data_type::string) {
        for (const std::string_view text : items.strings) own.texts.push_back(text);
      } else {
        own.integers.assign(items.words.begin(), items.words.end());
      }
    }
  }

  [[nodiscard]] tensors feed(std::size_t first, std::size_t count) const {
    if (count == batch_rows) return all_;
    tensors row;
    for (const auto& [name, whole] : all_) row[name] = {{1, 1}, whole.items.at(first)};
    return row;
  }

  [[nodiscard]] std::vector<labelfuse::input_items> items(std::size_t first,
                                                          std::size_t count) const {
    std::vector<labelfuse::input_items> views;
    for (const column& own : columns_) {
      const auto add = [&](const auto& list) {
        if (!list.empty()) views.emplace_back(std::span(list).subspan(first, count));
      };
      add(own.floats);
      add(own.texts);
      add(own.integers);
    }
    return views;
  }

 private:
  struct column {
    std::vector<float> floats;
    std::vector<std::string_view> texts;
    std::vector<std::int64_t> integers;
  };

  tensors all_;
  std::vector<column> columns_;
};

// Writes a score for each row.
using scorer = std::function<void(std::vector<float>&)>;

scorer from_source(const std::string& name, const std::function<std::string()>& source,
                   const sample& rows, bool singly) {
  static std::map<std::string, void*> loaded;
  void*& library = loaded[name];
  if (library == nullptr) {
    const std::string path = build(name + ".so", source(), "-shared -fPIC -fvisibility=hidden");
    library = dlopen(path.c_str(), RTLD_NOW);
  }
  require(library != nullptr, "loading " + name);
  std::vector<const void*> columns;
  for (const labelfuse::input_items& each : rows.items(0, batch_rows))
    columns.push_back(each.data());
  reinterpret_cast<void (*)(const void* const*, std::size_t)>(dlsym(library, "take_rows"))(
      columns.data(), batch_rows);
  const auto score = reinterpret_cast<void (*)(std::size_t, float*)>(
      dlsym(library, singly ? "score_singly" : "score_together"));
  return [score](std::vector<float>& scores) { score(scores.size(), scores.data()); };
}

// The outputs are a label, if any, and then scores.
scorer from_predictor(const labelfuse::predictor& compiled, const sample& rows, std::size_t step) {
  std::vector<std::vector<labelfuse::input_items>> calls(step == 1 ? single_rows : 1);
  for (std::size_t at = 0; at < calls.size(); ++at) calls[at] = rows.items(at, step);
  const std::size_t width = compiled.outputs().back().width;
  return [=, labels = std::vector<std::int64_t>(step),
          all = std::vector<float>(step * width)](std::vector<float>& scores) mutable {
    const std::array<labelfuse::output_items, 2> outputs{labels, all};
    const auto wanted = std::span(outputs).last(compiled.outputs().size());
    for (std::size_t done = 0; const auto& given : calls) {
      compiled.run(step, given, wanted);
      for (std::size_t row = 1; row <= step; ++row) scores[done++] = all[(row * width) - 1];
    }
  };
}

// The last item of each row, also of a ZipMap's.
std::vector<float> last_items(const support::tensor& output) {
  std::vector<float> items;
  const std::size_t width = output.items.size() / batch_rows;
  for (std::size_t row = 1; row <= batch_rows; ++row) {
    const std::string text = output.items.text_at((row * width) - 1);
    items.push_back(std::strtof(text.c_str() + (text.find_last_of(" \"") + 1), nullptr));
  }
  return items;
}

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
}

// Times a second run, by the thread's own clock. The result says whether the scores are right.
contender warmed(const std::string& name, const scorer& score, const std::vector<float>& expected) {
  return {name, [=, scores = expected](stopwatch& watch) mutable {
            score(scores);
            const double start = thread_seconds();
            score(scores);
            watch.seconds = thread_seconds() - start;
            const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-5F; };
            require(std::ranges::equal(scores, expected, is_close), name + " got other scores");
            return std::uint64_t{0};
          }};
}

void scoring(benchmark::State& state, const fs::path& file, std::size_t step, bool has_ifs) {
  const onnx::ModelProto model = labelfuse::model_file(file).proto();
  const labelfuse::predictor compiled = labelfuse::compile(model);
  const sample rows(model, compiled);
  const support::session runtime(model, support::optimiser::on);
  std::vector<float> expected =
      last_items(runtime.run(rows.feed(0, batch_rows)).at(compiled.outputs().back().name));
  expected.resize(step == 1 ? single_rows : batch_rows);
  std::vector<std::function<void()>> calls(expected.size() / step);
  for (std::size_t at = 0; at < calls.size(); ++at)
    calls[at] = runtime.prepare(rows.feed(at, step));
  const scorer in_runtime = [&](std::vector<float>& /*scores*/) {
    for (const auto& call : calls) call();
  };
  const std::string name = file.stem().string();
  const scorer in_header =
      from_source(name + "_header", [&] { return header_source(compiled); }, rows, step == 1);
  std::vector contenders{warmed("header", in_header, expected),
                         warmed("onnxruntime", in_runtime, expected),
                         warmed("predictor", from_predictor(compiled, rows, step), expected)};
  if (has_ifs) {
    const scorer in_ifs =
        from_source(name + "_ifs", [&] { return nested_ifs(model).source(); }, rows, step == 1);
    contenders.push_back(warmed("nested_ifs", in_ifs, expected));
  }
  race(state, calls.size(), contenders);
}

// A process that answers one row. Its time is what the processor spent on it.
contender first_answer(benchmark::State& state, const std::string& name, support::names words) {
  std::string command;
  for (const std::string& each : words) command += " '" + each + "'";
  // Its files: the program without symbols, the model, and the libraries that not all programs
  // have.
  shell(concat({"cd '", scratch(""), "' && env time -f %M -o peak", command,
                " && strip -o stripped '", words[0], "' && cat stripped '",
                words.size() > 2 ? words[2] : "/dev/null",
                "' $(ldd stripped | awk '/onnx|protobuf/ { print $3 }') | wc -c >>peak"}));
  double kilobytes = 0;
  double bytes = 0;
  std::ifstream(scratch("peak")) >> kilobytes >> bytes;
  state.counters["MB:" + name] = kilobytes / 1024;
  state.counters["kB on disk:" + name] = bytes / 1000;
  return {
      name, [words, command](stopwatch& watch) mutable {
        std::vector<char*> arguments;
        for (std::string& each : words) arguments.push_back(each.data());
        arguments.push_back(nullptr);
        pid_t child = 0;
        int status = 0;
        rusage used{};
        require(
            posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
                wait4(child, &status, 0, &used) == child && status == 0,
            command);
        watch.seconds = static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                        (static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
        return std::uint64_t{0};
      }};
}

void start_up(benchmark::State& state, const fs::path& file) {
  const std::string program =
      build(file.stem().string() + "_program",
            program_source(labelfuse::compile(labelfuse::model_file(file))), "");
  const std::string model = fs::absolute(file).string();
  const char* key = "kind 0";
  race(state, 1,
       {first_answer(state, "header", {program, key}),
        first_answer(state, "onnxruntime", {scratch("first_answer_onnxruntime"), key, model}),
        first_answer(state, "predictor", {scratch("first_answer_predictor"), key, model})});
}

struct pipeline {
  const char* name;
  bool has_ifs = false;
  bool starts_up = false;
};

constexpr std::array<pipeline, 9> pipelines{{
    {.name = "small_logistic", .starts_up = true},
    {.name = "small_logistic_tensor"},
    {.name = "many_logistic"},
    {.name = "many_boosted", .has_ifs = true, .starts_up = true},
    {.name = "small_lightgbm", .has_ifs = true},
    {.name = "integers_lightgbm", .has_ifs = true},
    {.name = "small_xgboost", .has_ifs = true},
    {.name = "small_forest", .has_ifs = true, .starts_up = true},
    {.name = "many_forest", .has_ifs = true},
}};

}  // namespace

void add_pipeline_benchmarks(const std::vector<std::string>& folders) {
  if (!support::has_runtime) return;
  for (const pipeline& each : pipelines) {
    for (const std::string& folder : folders) {
      const fs::path file = fs::path(folder) / concat({each.name, ".onnx"});
      if (!fs::exists(file)) continue;
      for (const std::size_t step : {std::size_t{1}, batch_rows}) {
        add(concat({"pipeline/", each.name, "/", step}), 9,
            [=](auto& state) { scoring(state, file, step, each.has_ifs); });
      }
      if (each.starts_up)
        add(concat({"start_up/", each.name}), 9, [=](auto& state) { start_up(state, file); });
      break;
    }
  }
}

}  // namespace bench
