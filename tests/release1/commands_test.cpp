// Each command, flag and JSON field of release 1. They stand for our users' scripts, so they are
// never changed to suit the command.

#include "support/shell.hpp"

namespace release1_test {
namespace {

using namespace support;

TEST_CASE_FIXTURE(shell, "release 1's flags are taken, and its JSON fields are there") {
  folder.write("names.txt", "no\nyes\n");
  folder.write("table.csv", "a;1,5\nb;2\n");
  const std::string table = "/key_type /value_type /size /default";
  const std::vector<std::pair<std::string, std::string>> calls{
      {"optimize demo.onnx --output m.onnx --semantics runtime --disable fuse_gather --threads 2 "
       "--explain",
       "/before/nodes /before/encoders /before/entries /after/nodes /applied/0/rule "
       "/applied/0/nodes/0 /declined"},
      {"annotate m.onnx -o m.onnx --column probabilities --names names.txt --kind SlotNames "
       "--encoding UTF-8",
       "/column /kind /size"},
      {"annotations m.onnx --kind SlotNames",
       "/annotations/0/column /annotations/0/kind /annotations/0/type /annotations/0/size"},
      {"annotations m.onnx --column probabilities", "/names/1"},
      {"inspect m.onnx",
       "/inputs/0/name /inputs/0/type /inputs/0/shape /outputs/1/annotations/0/kind "
       "/outputs/1/annotations/0/size /encoders/0/name /encoders/0/key_type /encoders/0/value_type "
       "/encoders/0/size /encoders/0/default /encoders/0/first_entries/0/key "
       "/encoders/0/first_entries/0/value /optimize/before/nodes /optimize/after/nodes"},
      {"annotate m.onnx -o m.onnx --column probabilities --remove", "/size"},
      {"recode m.onnx -o m.onnx --column label --add 1 --map 0=5 --type int32", "/folded /checked"},
      {"rename m.onnx -o m.onnx --restore --map label=y --drop-echoes",
       "/renamed/0/from /renamed/0/to /kept /echoes"},
      {"select m.onnx -o m.onnx --keep y", "/outputs/0 /dropped_inputs /dropped_nodes"},
      {"build names.txt -o t.onnx --base 1", table},
      {"build table.csv -o t.onnx --key 1 --value 2 --key-type string --value-type float "
       "--default 0 --on-repeat first --separator ';' --decimal-mark comma --no-header "
       "--encoding UTF-8 --input-name k --output-name v --opset 4",
       table},
      {"export t.onnx --node encoder --exact", table + " /keys/1 /values/1"},
      {"lookup t.onnx --node '#1' a", "/results/0/key /results/0/value /results/0/known"},
      {"codegen t.onnx -o t.hpp --name rates --node v", table},
      {"check t.onnx", "/errors /warnings /findings"}};
  for (const auto& [arguments, fields] : calls) {
    const nlohmann::json result = json(arguments);
    std::istringstream paths(fields);
    for (std::string path; paths >> path;)
      CHECK_MESSAGE(result.contains(nlohmann::json::json_pointer(path)), arguments, ": ", path);
  }
  CHECK(ok("inspect demo.onnx --dot").starts_with("digraph"));
  for (const char* rule :
       {"fuse_encoders", "fuse_cast", "fuse_arithmetic", "fuse_logic", "fuse_preprocessing",
        "fuse_gather", "fuse_across_shapes", "fuse_shared_source", "fuse_constant_lookup",
        "fuse_imputer", "eliminate_noop_cast", "eliminate_noop_shape", "eliminate_identity",
        "eliminate_column_pick", "fuse_through_concat", "fuse_concats", "fuse_column_encoders",
        "eliminate_dead_entries"}) {
    CHECK(run(std::string("optimize t.onnx -o t.onnx --disable ") + rule) == 0);
  }
}

TEST_CASE_FIXTURE(shell, "release 1's fields for what went wrong are there") {
  graph_builder graph;
  const std::string words =
      graph.encoder(graph.input("x", data_type::string), texts({"a"}), texts({"1", "_Unused"}));
  graph.op("Cast", {words}, {{"to", data_type::int64}}, "x.output");
  labelfuse::save_model(graph.ending_in("x.output", data_type::int64), folder / "m.onnx");
  const auto has = [](const nlohmann::json& record, const names& fields) {
    for (const std::string& field : fields) CHECK_MESSAGE(record.contains(field), field);
  };
  has(json("optimize m.onnx -o o.onnx")["declined"][0], {"rule", "nodes", "reason"});
  has(json("check m.onnx")["findings"][0], {"severity", "node", "problem", "mend"});
  has(json("rename m.onnx -o o.onnx --restore")["kept"][0], {"name", "reason"});
}

}  // namespace
}  // namespace release1_test
