// A program written against release 1, which uses its documented headers and names. It stands
// for our users' programs, so it changes only with an upgrade step in the changelog.
// usage: release1_names DEMO_MODEL SCRATCH_FILE

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "labelfuse/concepts.hpp"
#include "labelfuse/encoder.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/generated.hpp"
#include "labelfuse/graph.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/key_traits.hpp"
#include "labelfuse/labelfuse.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/proto.hpp"
#include "labelfuse/static_encoder.hpp"

namespace release1 {
struct cell {
  int row;
  int column;
};
}  // namespace release1

template <>
struct labelfuse::key_traits<release1::cell> {
  static std::uint64_t hash(const release1::cell& key, std::uint64_t seed) {
    return hash_fields(seed, key.row, key.column);
  }
  static bool equal(const release1::cell& a, const release1::cell& b) {
    return a.row == b.row && a.column == b.column;
  }
};

namespace release1 {
namespace {

namespace lf = labelfuse;
using std::int64_t;
using std::string;
using std::string_view;

void require(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "line %d does not hold\n", line);
  std::exit(1);
}

constexpr auto codes = lf::make_static_encoder<string_view, int>({{"a", 0}, {"b", 1}}, -1);
constexpr auto letters =
    lf::make_static_encoder(std::array{0, 1}, std::array{'x', 'y'}, '?', lf::on_repeat::keep_last);
static_assert(lf::compose(codes, letters)("b") == 'y' && lf::invert(codes, "?")(1) == "b");
static_assert(codes.contains("a") && codes.size() == decltype(codes)::capacity);
static_assert(codes.keys()[1] == "b" && codes.values()[1] == 1 && codes.fallback() == -1);
static_assert(lf::make_static_ordinal_encoder<string_view>({"p", "q"})("q") == 1);
static_assert(lf::make_static_ordinal_encoder(std::array{5, 6})(6) == 1);
static_assert(lf::make_static_character_encoder("ab")("a") == 3);
static_assert(lf::table<lf::static_encoder<int, int, 2>> && lf::has_key_traits<cell>);
static_assert(lf::table_value<cell> && lf::code_type<float> && lf::tensor_element<bool>);
static_assert(lf::annotation_item<double> && lf::max_entries < lf::max_model_bytes);
static_assert(lf::has_kernel(lf::data_type::string, lf::data_type::int16, 4));
static_assert(std::is_empty_v<lf::generated<1>>);

void typed_encoders() {
  using ids_type = lf::encoder<string, int64_t>;
  const ids_type ids({"a", "b"}, {0, 1}, -1, lf::on_repeat::unchecked);
  const lf::encoder<int64_t, float> rates(std::map<int, double>{{0, 0.1}, {1, 2}}, 0);
  const ids_type::value_type one = ids(ids_type::key_type("b"));
  require(one == 1 && ids.contains("a") && ids.size() == 2 && ids.fallback() == -1);
  require(ids.keys()[1] == "b" && ids.values().data()[1] == 1 && rates(0) == 0.1F);
  require(lf::compose(lf::threads{.count = 2}, ids, rates, [](float x) { return -x; })("b") == -2);
  const auto words = lf::invert(ids, "?", lf::on_repeat::keep_first);
  // NOLINTNEXTLINE(bugprone-dangling-handle): the copy shares its strings with `words`
  const string_view word = lf::encoder<int64_t, string>(words)(1);
  require(word == "b" && lf::encoder(codes)("b") == 1);
  require(lf::encoder<cell, int>({{cell{1, 2}, 3}}, 0)({1, 2}) == 3);
  require(lf::encoder<int, std::size_t>({std::pair{1, 2}}, static_cast<std::size_t>(-1))(1) == 2);
  const std::string accented = "é";
  std::vector<int> bytes(accented.size());
  lf::encoder<unsigned char, int>({0xC3}, {1}, {}).apply(accented, bytes);
  require(bytes[0] == 1);
  std::vector<int64_t> found(1);
  ids.apply(std::vector<string>{"b"}, found, lf::threads{0});
  codes.apply(std::array{"a"}, found);
  require(found[0] == 0 && !lf::generate_header(ids, "ids").empty());
  try {
    const ids_type twice({{"a", 1}, {"a", 2}}, 0, lf::on_repeat::reject);
    require(twice.size() == 0);
  } catch (const lf::error& problem) {
    using enum lf::errc;
    require(problem.code() == repeated_key && lf::error(io_error, "x").what() == string("x"));
    for (const lf::errc other :
         {invalid_argument, invalid_model, unsupported, not_found, limit_exceeded})
      require(problem.code() != other);
  }
}

void builders() {
  using enum lf::key_order;
  for (const lf::key_order order : {vocabulary, first_seen, sorted}) {
    const lf::ordinal_options<int> options{.base = 1, .unknown = 0, .order = order};
    require(lf::make_ordinal_encoder<string, int>({"a", "b"}, options)("b") == 2);
  }
  const lf::character_options<int> plain{.base = 0, .markers = false, .padding = -1};
  require(lf::make_character_encoder("ab", plain)("b") == 1);
  require(lf::make_mlnet_character_encoder()("a") == 97);
  const lf::tokenizer_options ends{.alphabet = "ab", .input = "in", .output = "out"};
  require(lf::make_character_tokenizer(plain, ends).graph().output(0).name() == "out");
  const lf::annotation<> note{.column = "c", .kind = string(lf::key_values), .items = {"p"}};
  require(lf::to_annotation("c", lf::key_values, lf::to_table(note)) == note);
}

void run_time_types(const char* scratch) {
  using enum lf::data_type;
  for (const lf::data_type type : {unknown, float32, uint8, int8, uint16, int16, int32, int64,
                                   lf::data_type::string, boolean, float64, uint32, uint64})
    require(!lf::type_name(type).empty());
  const lf::any_encoder first = lf::encoder<int64_t, int64_t>({1}, {2}, 0);
  const lf::any_encoder fused = lf::compose(first, lf::encoder<int64_t, float>({2}, {3.0F}, 0));
  require(fused.key_type() == int64 && fused.value_type() == float32 && fused.size() == 1);
  require(lf::read_encoder(lf::make_node(fused, "x", "y", 2), 2, int64).as<int64_t, float>()(1) ==
          3);
  require(!lf::generate_header(fused, "fused").empty());
  lf::save_model(
      lf::make_model(fused, lf::model_options{.input = "k", .output = "v", .ml_opset = 4}),
      scratch);
  require(lf::find_encoder(lf::model_file(scratch).proto()).size() == 1);
}

void own_rule(lf::rewriter& at) {
  const onnx::NodeProto& node = at.node();
  if (node.op_type() != "LinearClassifier") return;
  const string& input = node.input(0);
  if (at.constant(input) != nullptr) at.replace(input);
  if (at.producer(input) == nullptr) at.replace(onnx::NodeProto(node));
  if (const auto table = at.encoder_of(input)) at.replace(*table, input);
  if (at.has_one_reader(input)) at.decline("no");
}

void fusion(onnx::ModelProto model) {
  require(lf::encoder_names(model).size() == 6 && lf::to_dot(model).starts_with("digraph"));
  onnx::ModelProto copy = model;
  require(lf::find_fused_encoder(copy, "LabelEncoder").value_type() == lf::data_type::float32);
  require(lf::semantics::both != lf::semantics::spec && lf::rule_names().size() >= 19);
  const lf::optimize_report report = lf::optimize(
      model, lf::optimize_options{.semantics = lf::semantics::runtime,
                                  .disabled_rules = {"fuse_gather"},
                                  .extra_rules = {lf::rule{.name = "own", .apply = own_rule}},
                                  .threads = {1}});
  const lf::model_size before = report.before;
  const lf::rewrite_record& declined = report.declined.at(0);
  require(before.nodes == 22 && before.entries == 13 && report.after.encoders == 2);
  require(!report.applied.empty() && declined.rule == "own" && declined.reason == "no" &&
          declined.nodes.size() == 1);
  model.mutable_graph()->mutable_node(0)->set_input(0, "absent");
  const lf::finding found = lf::check(model).at(0);
  require(found.severity == lf::severity::error && found.severity != lf::severity::warning);
  require(found.node.empty() && !found.problem.empty() && !found.mend.empty());
}

void outputs(onnx::ModelProto& model) {
  lf::write_annotation(model, {"probabilities", string(lf::slot_names), {"no", "yes"}});
  const lf::annotation_info info = lf::list_annotations(model).at(0);
  require(info.item_type == lf::data_type::string && info.size == 2);
  require(lf::read_annotation(model, info.column, info.kind).items[1] == "yes");
  require(lf::remove_annotation(model, info.column, info.kind));
  const lf::recode_report recoded = lf::recode_output(
      model, "label",
      lf::recode_options{
          .add = 1, .map = {{lf::recode_options::code(0), 0.5}}, .type = lf::data_type::float32});
  require(!recoded.folded && recoded.checked);
  const lf::rename_report renamed = lf::rename_outputs(
      model, lf::rename_options{.restore = true, .map = {{"label", "y"}}, .drop_echoes = true});
  const lf::rename_report::change& change = renamed.renamed.at(0);
  require(change.from == "label" && change.to == "y" && renamed.echoes.empty());
  for (const lf::rename_report::kept_name& kept : renamed.kept) require(kept.name == kept.reason);
  const lf::select_report chosen = lf::select_outputs(model, {"y"});
  require(chosen.outputs.size() == 1 && chosen.dropped_inputs.empty() && chosen.dropped_nodes == 0);
}

}  // namespace
}  // namespace release1

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  release1::typed_encoders();
  release1::builders();
  release1::run_time_types(argv[2]);
  labelfuse::model_file file(argv[1]);
  release1::fusion(file.proto());
  release1::outputs(file.proto());
  file.save(argv[2]);
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
