// Generated headers beside the predictor. One program holds them all, and prints their answers.

#include <cmath>
#include <cstdlib>
#include <string>

#include "support/agreement.hpp"
#include "support/forest.hpp"
#include "support/random_pipeline.hpp"
#include "support/random_program.hpp"

namespace compiled_headers_test {
namespace {

using namespace support;
namespace detail = labelfuse::detail;
using detail::concat;

// Reads rows from the standard input, and answers them one by one, together, and in lent memory. A
// number is its bits, and a string is its length and its bytes.
constexpr std::string_view driver = R"(
#include <cstdio>
#include <cstring>
#include <vector>

[[gnu::noinline]] static long long next() {
  long long word = 0;
  return std::scanf("%lld", &word) == 1 ? word : -1;
}
[[gnu::noinline]] static void put(long long word) { std::printf("%lld ", word); }

[[gnu::noinline]] static void get(std::string_view& item) {
  static char text[1 << 20];
  static char* end = text;
  item = {end, static_cast<std::size_t>(next())};
  for (std::size_t at = 0; at < item.size(); ++at) *end++ = static_cast<char>(next());
}
template <class T> void get(T& item) {
  if constexpr (std::is_same_v<T, float>) item = std::bit_cast<float>(static_cast<unsigned>(next()));
  else if constexpr (std::is_same_v<T, double>) item = std::bit_cast<double>(next());
  else item = static_cast<T>(next());
}
template <class T> void get(std::optional<T>& item) { get(item.emplace()); }
template <class T, std::size_t N> void get(std::array<T, N>& items) { for (T& item : items) get(item); }

[[gnu::noinline]] static void show(std::string_view item) {
  put(static_cast<long long>(item.size()));
  for (const char each : item) put(each);
}
template <class T> void show(T item) {
  if constexpr (!std::is_floating_point_v<T>) put(item);
  else put(std::isnan(item) ? -1 : std::bit_cast<long long>(static_cast<double>(item)));
}
template <class T, std::size_t N> void show(const std::array<T, N>& items) { for (T item : items) show(item); }

template <class Row, class Result, class Get, class Show>
void answer(Get get_row, Show show_result) {
  static std::array<Row, 150> rows;
  static std::array<std::optional<Result>, 150> results;
  const auto line = [&](const std::optional<Result>& result) {
    if (result) show_result(*result);
    std::puts(result ? "" : "refused");
  };
  for (Row& row : rows) get_row(row), line(predict(row));
  static std::array<std::byte, 1 << 20> memory;
  for (const std::span<std::byte> lent : {std::span<std::byte>(), std::span(memory).subspan(1)}) {
    results = {};
    if (predict(std::span<const Row>(rows), std::span(results), lent) != rows.size()) return;
    for (const auto& result : results) line(result);
  }
}
)";
constexpr int row_count = 150;

std::string words_of(const raw_column& items, bool as_doubles) {
  std::string all;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (items.is_text()) {
      all += concat({items.strings[at].size(), " "});
      for (const char each : items.strings[at]) all += concat({static_cast<int>(each), " "});
    } else if (as_doubles && detail::is_float(items.type)) {
      const double real = detail::to_double(items.type, items.words[at]);
      all += concat({std::isnan(real) ? -1 : detail::to_word(real), " "});
    } else {
      all += concat({items.words[at], " "});
    }
  }
  return all;
}

// A lambda that calls `action` on each member of a struct, whatever they are named.
std::string for_members(std::size_t count, const char* action) {
  std::string members;
  std::string calls;
  for (std::size_t at = 0; at < count; ++at) {
    members += concat({at == 0 ? "m" : ", m", at});
    calls += concat({action, "(m", at, "); "});
  }
  return concat({"[](auto& all) { auto& [", members, "] = all; ", calls, "}"});
}

// Tables of text and of sparse, dense and counting numbers, on both sides of the sizes at which an
// index changes its layout.
class tables_of_many_sizes : random_values {
 public:
  tables_of_many_sizes() : random_values(1) {}

  [[nodiscard]] static onnx::ModelProto model() {
    graph_builder g;
    names codes;
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      const raw_column all = keys_of(kind, 0, sizes.back());
      const std::string key = g.input(concat({"x", kind}), all.type);
      for (const std::size_t size : sizes)
        codes.push_back(g.encoder(key, all.first(size), detail::count_from(1, size + 1)));
    }
    return g.ending_in(g.concat(codes), labelfuse::data_type::int64);
  }

  // The last key of each table and the first that it lacks, and then any.
  tensors inputs(std::size_t /*rows*/) {
    const std::size_t entry =
        next_ < 2 * sizes.size() ? sizes[next_ / 2] - (next_ % 2) : below(sizes.back());
    ++next_;
    tensors row;
    for (std::size_t kind = 0; kind < kinds; ++kind)
      row[concat({"x", kind})] = {{1, 1}, keys_of(kind, entry, 1)};
    return row;
  }

 private:
  static constexpr std::size_t kinds = 4;
  static constexpr std::array<std::size_t, 19> sizes{
      1, 2, 15, 16, 17, 18, 31, 32, 33, 64, 65, 127, 128, 129, 256, 257, 513, 1024, 1025};

  static raw_column keys_of(std::size_t kind, std::size_t first, std::size_t count) {
    constexpr std::array<std::size_t, kinds> gaps{0, 1, 2, 1'000'003};
    names words;
    while (words.size() < count) words.push_back(concat({"key", first + words.size()}));
    if (kind == 0) return texts(words);
    return detail::make_words(labelfuse::data_type::int64, count,
                              [&](std::size_t at) { return (first + at) * gaps[kind]; });
  }

  std::size_t next_ = 0;
};

// Trees that are too large to be swept whole, so that a block's rows walk on below their crowns.
// There are more of them than a row walks side by side.
class deep_forest : random_values {
 public:
  deep_forest() : random_values(1) {}

  onnx::ModelProto model() {
    graph_builder g;
    const std::string code = g.input("code", labelfuse::data_type::int64);
    const std::string hot = g.op(
        "Flatten",
        {g.op("ml.OneHotEncoder", {code}, {{"cats_int64s", detail::count_from(0, categories)}})});
    forest trees;
    for (int tree = 0; tree < 12; ++tree) {
      grow(trees, tree < 2 ? 40 : 400);
      trees.end_tree();
    }
    const std::string x = g.input("x", labelfuse::data_type::float32, shape{-1, numbers});
    return g.ending_in(trees.add_to(g, g.concat({x, hot})), labelfuse::data_type::float32);
  }

  tensors inputs(std::size_t /*rows*/) {
    std::vector<float> x(numbers);
    for (float& each : x) each = one_in(10) ? not_a_number : real();
    return {{"x", {{1, numbers}, floats(x)}}, {"code", {{1, 1}, ints({between(0, categories)})}}};
  }

 private:
  static constexpr std::int64_t numbers = 3;
  static constexpr std::int64_t categories = 20;

  // More thresholds than a byte can rank.
  float real() { return static_cast<float>(between(-500, 500)) / 64; }

  std::int64_t grow(forest& trees, std::int64_t leaves) {
    if (leaves == 1) return trees.leaf(real(), real());
    const std::int64_t left = between(1, leaves - 1);
    const std::int64_t if_true = grow(trees, left);
    const std::int64_t if_false = grow(trees, leaves - left);
    const split test = one_in(3) ? split{numbers + between(0, categories - 1), "BRANCH_GT", 0.5F}
                                 : split{between(0, numbers - 1), "BRANCH_LEQ", real(), one_in(2)};
    return trees.branch(test, if_true, if_false);
  }
};

struct program_of_headers {
  template <class Graph>
  void add(Graph graph, const std::string& name) {
    const auto compiled = unless_it_fails([&] { return labelfuse::compile(graph.model()); });
    if (!compiled) return;
    ++count;
    folder.write(name + ".hpp", compiled->to_header(name));
    includes += concat({"#include \"", name, ".hpp\"\n"});
    calls += concat({"  show(", name, "::input_names), show(", name,
                     "::output_names), std::puts(\"", name, "\");\n  answer<", name, "::row, ",
                     name, "::result>(", for_members(compiled->inputs().size(), "get"), ", ",
                     for_members(compiled->outputs().size(), "show"), ");\n"});
    std::vector<tensors> rows;
    for (int row = 0; row < row_count; ++row) {
      const tensors& inputs = rows.emplace_back(graph.inputs(1));
      for (const labelfuse::port& each : compiled->inputs())
        given += words_of(inputs.at(each.name).items, false);
    }
    const std::vector<labelfuse::predictor> kinds = for_each_instruction_set(*compiled);
    expected_plainly += printed_by(kinds.front(), name, rows);
    expected_natively += printed_by(kinds.back(), name, rows);
  }

  static std::string printed_by(const labelfuse::predictor& compiled, const std::string& name,
                                const std::vector<tensors>& rows) {
    std::string ports;
    for (const auto* list : {&compiled.inputs(), &compiled.outputs()}) {
      for (const labelfuse::port& each : *list) ports += words_of(texts({each.name}), false);
    }
    std::string lines;
    for (const tensors& inputs : rows) {
      const auto outputs = unless_it_fails([&] { return answers(compiled, inputs); });
      for (std::size_t at = 0; outputs && at < outputs->size(); ++at)
        lines += words_of(detail::raw_of((*outputs)[at]), true);
      lines += outputs ? "\n" : "refused\n";
    }
    return concat({ports, name, "\n", lines, lines, lines});
  }

  void expect_same_with(const char* flags, const std::string& expected) const {
    INFO(std::string(flags));
    folder.write("main.cpp", concat({includes, driver, "int main() {\n", calls, "}\n"}));
    folder.write("rows", given);
    const std::string command = concat(
        {"cd '", folder.path.string(), "' && " LABELFUSE_COMPILE " ", flags,
         " -Wall -Wextra -Werror -fno-exceptions main.cpp -o main 2>errors && ./main <rows >out"});
    REQUIRE_MESSAGE(std::system(command.c_str()) == 0, folder.read("errors").substr(0, 4000));
    std::istringstream wanted(expected);
    std::istringstream printed(folder.read("out"));
    int number = 0;
    for (std::string want, got; std::getline(wanted, want); ++number) {
      std::getline(printed, got);
      if (got != want) FAIL("line ", number, " is ", got, "and not ", want);
    }
  }

  scratch_folder folder;
  std::string includes;
  std::string calls;
  std::string given;
  std::string expected_plainly;
  std::string expected_natively;
  unsigned count = 0;
};

TEST_CASE(
    "generated headers give the bits of the predictor's same instruction set, whatever their "
    "names") {
  // Keywords, macros, the header's own names, names that become alike, and text that is code.
  const std::vector<names> port_names{
      {"class", "int", "co_await", "and", "nullptr", "this"},
      {"ETIME", "errno", "BYTE_ORDER", "NULL", "EOF", "NAN", "linux", "assert", "INFINITY",
       "SIZE_MAX"},
      {"row", "result", "std", "predict", "input_names", "labelfuse"},
      {"a b", "a_b", "a-b", "a_b_2", "a__b", "1st", "_", "_Upper", "__LINE__"},
      {"*/", "x\\", "\"", "a\n#error", "?\?/", "\xff\xfe", "caf\xc3\xa9", std::string("a\0b", 3)},
      {"M_PI", "stdin", "EDOM", "HUGE_VAL", "LABELFUSE_INLINE", "unix"}};
  const names model_names{"row", "format", "data", "size", "step0", "result"};
  program_of_headers program;
  const unsigned seeds = std::max(seed_count(2000) / 300, 6U);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    program.add(random_program(seed, port_names[seed % port_names.size()]),
                seed < model_names.size() ? model_names[seed] : concat({"graph", seed}));
    if (seed % 5 == 0) program.add(random_pipeline(seed), concat({"pipeline", seed}));
  }
  const unsigned random_ones = program.count;
  CHECK(random_ones >= seeds);
  program.add(tables_of_many_sizes(), "tables");
  program.add(deep_forest(), "forest");
  CHECK(program.count == random_ones + 2);
  program.expect_same_with("-O0", program.expected_plainly);
  program.expect_same_with("-O3 -march=native -std=gnu++20", program.expected_natively);
}

TEST_CASE("the forest of those headers is too deep to be swept whole") {
  const detail::flat::program code = detail::flat::lower(deep_forest().model().SerializeAsString());
  CHECK(std::ranges::any_of(code.steps, [](const detail::flat::any_step& each) {
    const auto* trees = std::get_if<detail::flat::forest_step<float>>(&each.data);
    return trees != nullptr && trees->block_words > 0;
  }));
}

}  // namespace
}  // namespace compiled_headers_test
