// Each command, flag, JSON field and CMake argument that release 2 added. They stand for our users'
// scripts, so they are never changed to suit the command.

#include <algorithm>
#include <sstream>

#include "support/shell.hpp"

namespace release2_test {
namespace {

using namespace support;

struct release2_shell : shell {
  // `fields` are JSON pointers, between spaces.
  void gives(const std::string& arguments, const std::string& fields) {
    const nlohmann::json result = json(arguments);
    std::istringstream paths(fields);
    for (std::string path; paths >> path;)
      CHECK_MESSAGE(result.contains(nlohmann::json::json_pointer(path)), arguments, ": ", path);
  }
};

TEST_CASE_FIXTURE(release2_shell, "release 2's flags are taken, and its JSON fields are there") {
  folder.write("names.txt", "no\nyes\n");
  folder.write("sizes.csv", "1;small\n2;large\n");
  folder.write("risks.csv", "key;value\nsmall;0,5\nhuge;1\n");
  const std::string table = "/key_type /value_type /size /default";
  gives("select demo.onnx -o m.onnx --keep label", "/warnings");
  gives("inspect demo.onnx", "/encoders/4/column /one_hots");
  gives(
      "splice demo.onnx sizes.csv --output m.onnx --before size --key 1 --value 2 --key-type int64 "
      "--default medium --on-repeat last --separator ';' --no-header --encoding UTF-8 --exact",
      table);
  gives("splice demo.onnx names.txt -o m.onnx --after label --base 0 --value-type string", table);
  gives("splice demo.onnx risks.csv -o m.onnx --replace LabelEncoder1 --decimal-mark comma",
        "/added/0 /removed/1 /changed/0 /default");
  gives("splice demo.onnx -o m.onnx --replace LabelEncoder1 --default 0.5", "/default");
  gives(
      "detach demo.onnx --output rest.onnx --tables front.onnx --header t.hpp --name shop::lookups "
      "--allow-rounding",
      "/tables/0/column /tables/0/input /tables/0/key_type /tables/0/value_type /tables/0/size "
      "/tables/0/default /strings_left");
  gives("lookup front.onnx --node colour blue", "/results/0/value");
  CHECK(ok("optimize - -o - < demo.onnx") == ok("optimize demo.onnx -o -"));
  for (const char* rule : {"fuse_token_counts", "fuse_into_keys", "fuse_into_trees",
                           "fuse_into_weights", "narrow_matrix"}) {
    CHECK(run(std::string("optimize demo.onnx -o m.onnx --disable ") + rule) == 0);
  }
}

TEST_CASE_FIXTURE(release2_shell, "release 2's fields for one-hots and ZipMaps are there") {
  graph_builder graph;
  const std::string hot =
      graph.op("ml.OneHotEncoder", {graph.input("x", data_type::string, shape{-1})},
               {{"cats_strings", texts({"a", "b"})}});
  graph.op("ml.ZipMap", {hot}, {{"classlabels_strings", texts({"yes", "no"})}}, "p");
  onnx::ValueInfoProto& output = *graph.graph.add_output();
  output.set_name("p");
  auto& map =
      *output.mutable_type()->mutable_sequence_type()->mutable_elem_type()->mutable_map_type();
  map.set_key_type(onnx::TensorProto::STRING);
  map.mutable_value_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  labelfuse::save_model(graph.model(), folder / "m.onnx");
  gives("inspect m.onnx",
        "/one_hots/0/name /one_hots/0/column /one_hots/0/key_type /one_hots/0/value_type "
        "/one_hots/0/size /one_hots/0/default /one_hots/0/first_entries/0/key");
  gives("unzip m.onnx --output m.onnx --slot-names", "/outputs/0/name /outputs/0/labels/1");
}

TEST_CASE_FIXTURE(release2_shell, "release 2's field for a rewrite that rounds is there") {
  names categories;
  while (categories.size() < 300) categories.push_back(std::to_string(categories.size()));
  std::vector<float> weights;
  while (weights.size() < 600) weights.push_back(static_cast<float>(weights.size()) / 7);
  graph_builder graph;
  names parts;
  for (const char* column : {"a", "b"}) {
    const std::string hot = graph.op("ml.OneHotEncoder", {graph.input(column, data_type::string)},
                                     {{"cats_strings", texts(categories)}});
    parts.push_back(graph.op("Reshape", {hot, graph.list({-1, 300})}));
  }
  const std::string score =
      graph.op("ml.LinearRegressor", {graph.concat(parts)},
               {{"coefficients", floats(weights)}, {"intercepts", floats({1})}});
  labelfuse::save_model(graph.ending_in(score, data_type::float32), folder / "m.onnx");
  const nlohmann::json applied = json("optimize m.onnx -o m.onnx --allow-rounding").at("applied");
  CHECK(std::any_of(applied.begin(), applied.end(),
                    [](const nlohmann::json& each) { return each.value("rounds", false); }));
}

TEST_CASE_FIXTURE(release2_shell, "a CMake project of release 2 detaches a model's tables") {
  const fs::path project =
      fs::path(LABELFUSE_DEMO_MODEL).parent_path() / "../../tests/release2/project";
  const std::string script = "cd '" + folder.path.string() + "' && (cmake -B . -S '" +
                             project.lexically_normal().string() +
                             "' '-DLABELFUSE_EXECUTABLE=" LABELFUSE_COMMAND
                             "' && cmake --build . && ./shop) >log 2>&1";
  const int status = std::system(script.c_str());
  CHECK_MESSAGE(status == 0, folder.read("log"));
  CHECK(fs::exists(folder / "models/rest.onnx"));
}

}  // namespace
}  // namespace release2_test
