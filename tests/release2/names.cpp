// A program written against release 2, which uses the documented headers and names that it added.
// It stands for our users' programs, so it changes only with an upgrade step in the changelog.
// usage: release2_names DEMO_MODEL SCRATCH_FILE

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/dynamic.hpp"
#include "labelfuse/graph.hpp"
#include "labelfuse/version.hpp"

#if LABELFUSE_VERSION < 10100 || LABELFUSE_VERSION_MAJOR < 1 || \
    !defined(LABELFUSE_VERSION_MINOR) || !defined(LABELFUSE_VERSION_PATCH)
#error "The version macros are missing."
#endif

namespace release2 {
namespace {

namespace lf = labelfuse;
using lf::data_type;
using std::int64_t;
using std::string;
using std::string_view;

void require(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "line %d does not hold\n", line);
  std::exit(1);
}

constexpr auto codes = lf::make_static_encoder<string_view, int>({{"a", 0}, {"b", 1}}, -1);
static_assert(codes.find("b") == 1 && !codes.find("c") && codes.entries()[1].first == "b");
static_assert(codes == lf::make_static_encoder<string_view, int>({{"b", 1}, {"a", 0}}, -1));

void typed_encoders() {
  const lf::encoder<string, int> ids({"a", "b"}, {0, 1}, -1, lf::on_repeat::unchecked);
  require(ids.find("b") == 1 && !ids.find("c") && ids == codes && ids.entries().size() == 2);
  for (const auto [key, value] : ids.entries()) require(ids(key) == value);
  const auto kept_alive = lf::invert(ids, "?")(1);
  require(kept_alive == "b" && lf::invert(ids, "?")(1.5) == "?");
  const lf::error problem(lf::errc::not_found, "what", "how");
  require(problem.cause() == "what" && problem.mend() == "how");
}

void run_time_types() {
  const std::optional<lf::any_value> seven = lf::any_value::parse(data_type::int16, "7");
  require(seven && seven->type() == data_type::int16 && seven->as<int>() == 7 &&
          seven->to_string() == "7");
  lf::any_column::builder words(data_type::string);
  words.push_back("a");
  words.push_back(lf::any_value("b"));
  const lf::any_column keys = words.finish();
  const lf::any_column values = lf::any_column(std::vector{1, 2}).to(data_type::int64);
  require(keys.type() == data_type::string && keys.size() == 2 && keys[1] == "b");
  require(values.as<double>()[1] == 2 && values == lf::any_column{int64_t{1}, int64_t{2}});
  const lf::any_encoder table(keys, values, 0, lf::on_repeat::keep_last);
  require(table.keys() == keys && table.values() == values && table.fallback() == int64_t{0});
  require(table("b") == int64_t{2} && table.contains("a") && !table.find("c"));
  require(table.apply(keys, lf::threads{2}) == values && table == lf::any_encoder(keys, values, 0));
}

void files(const char* demo, const char* scratch) {
  lf::model_file mapped = lf::model_file::mapped(demo);
  lf::optimize(mapped.proto());
  require(std::as_const(mapped).proto().graph().node_size() == 4);
  require(mapped.missing_data().empty());
  std::stringstream bytes;
  lf::save_model(mapped.proto(), bytes);
  const string saved = bytes.str();
  require(lf::model_file(bytes, "a name").proto().SerializeAsString() == saved);
  const lf::model_file copy = lf::model_file::from_memory(std::as_bytes(std::span(saved)));
  require(copy.proto().SerializeAsString() == saved);
  lf::save_text("text", scratch);
  require(std::filesystem::file_size(scratch) == 4);
}

// Replaces the Cast of floats to floats by a Mul by one.
void scale_by_one(lf::rewriter& at) {
  if (at.node().op_type() != "Cast" || at.type_of(at.node().output(0)) != data_type::float32)
    return;
  const string input = at.node().input(0);
  const std::vector<const onnx::NodeProto*> readers = at.readers(input);
  const std::optional<std::vector<int64_t>> shape = at.shape_of(input);
  const std::optional<lf::any_column> items = at.constant_items(input);
  require(readers.size() == 1 && (!shape || shape->size() == 2) && !items);
  static_cast<void>(at.can_bypass(input));
  onnx::NodeProto product;
  product.set_op_type("Mul");
  product.add_input(input);
  product.add_input(at.add_constant(lf::any_column{1.0F}, {1}));
  const std::vector<string> outputs = at.add_node(product);
  at.replace_outputs(outputs);
}

void fusion(onnx::ModelProto model) {
  const lf::optimize_report report = lf::optimize(model, {.semantics = lf::semantics::both,
                                                          .disabled_rules = lf::rule_names(),
                                                          .extra_rules = {{"own", scale_by_one}},
                                                          .threads = {1},
                                                          .allow_rounding = true});
  require(report.applied.at(0).rule == "own" && !report.applied[0].rounds);
  require(lf::select_outputs(model, {"label"}).warnings.empty());
}

void summary(onnx::ModelProto model) {
  lf::write_annotation(model, {"probabilities", string(lf::slot_names), {"no", "yes"}});
  require(lf::read_annotation_items(model, "probabilities", lf::slot_names)[1] == "yes");
  const lf::model_summary all = lf::inspect(model);
  const lf::tensor_info& output = all.outputs.at(1);
  require(all.inputs.size() == 2 && output.name == "probabilities" && output.type == "float");
  require(output.shape == std::vector<int64_t>{-1, 2} && output.annotations.size() == 1);
  const lf::table_info& found = all.tables.at(4);
  require(found.name == "LabelEncoder" && found.column == "colour" && !found.is_one_hot);
  require(found.table == lf::find_encoder(model, "LabelEncoder") && found.problem.empty());
  for (const lf::unzipped_output& each :
       lf::unzip_outputs(model, lf::unzip_options{.slot_names = true}))
    require(each.name.size() == each.labels.size() && output.is_zipped);
}

void tables(onnx::ModelProto model) {
  onnx::ModelProto rest = model;
  const lf::detach_report detached = lf::detach_tables(rest, {.allow_rounding = false});
  const lf::detached_table& first = detached.tables.at(0);
  require(first.column == "colour" && first.input == "colour_code" && first.table.size() == 7);
  require(detached.front.graph().output_size() == 2 && detached.strings_left.empty());
  require(!lf::generate_header(detached, "shop::lookups").empty());

  const lf::replace_report changes = lf::replace_table(
      model, "LabelEncoder1",
      lf::replace_options{.entries = lf::any_encoder({"small", "huge"}, {0.5F, 1.0F}, 0),
                          .fallback = 0.25F});
  require(changes.added[0] == "huge" && changes.removed.size() == 2 && changes.changed.size() == 1);
  lf::splice_before(model, "size", lf::any_encoder({int64_t{1}}, {"small"}, "?"));
  lf::splice_after(model, "label", lf::any_encoder({int64_t{1}}, {"yes"}, "no"));
  require(lf::input_type(model, "size") == data_type::int64);
  require(lf::output_type(model, "label") == data_type::string);
}

}  // namespace
}  // namespace release2

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  release2::typed_encoders();
  release2::run_time_types();
  release2::files(argv[1], argv[2]);
  const labelfuse::model_file file(argv[1]);
  release2::fusion(file.proto());
  release2::summary(file.proto());
  release2::tables(file.proto());
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
