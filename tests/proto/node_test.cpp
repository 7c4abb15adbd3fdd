#include <cmath>

#include "support/expect.hpp"
#include "support/random_graph.hpp"
#include "support/user_types.hpp"

namespace node_test {
namespace {

using namespace support;
using namespace labelfuse;
using enum data_type;

onnx::NodeProto node_with(const std::vector<attr>& attributes,
                          std::string_view op = "ml.LabelEncoder") {
  graph_builder graph;
  graph.op(op, {"x"}, attributes);
  graph.last().set_name("enc");
  return graph.last();
}

TEST_CASE("the kernel list is ONNX Runtime's, and each kernel's table is read as it runs" *
          needs_runtime()) {
  random_values random(1);
  for (const std::int64_t ml_opset : {2, 3, 4, 5}) {
    for (const data_type key : {string, int64, int32, int16, float32, float64}) {
      for (const data_type value : {string, int64, int32, int16, float32, float64}) {
        INFO(type_name(key), " to ", type_name(value), " under ", ml_opset);
        graph_builder graph(ml_opset);
        const onnx::ModelProto model = graph.ending_in(
            random.encoder(graph, graph.input("x", key, shape{-1}), key, value), value);
        if (!has_kernel(key, value, ml_opset)) {
          CHECK_THROWS(session(model));
          continue;
        }
        const tensors inputs{{"x", {{40}, join(random.items(key, 20), random.items(key, 20))}}};
        const onnx::ModelProto rebuilt = make_model(
            find_encoder(model), {.input = "x", .output = model.graph().output(0).name()});
        expect_equal(session(model).run(inputs), session(rebuilt, optimiser::on).run(inputs));
      }
    }
  }
}

TEST_CASE("absent and competing defaults") {
  const attr keys{"keys_strings", texts({"a"})};
  CHECK(read_encoder(node_with({keys, {"values_strings", texts({"b"})}}), 2)
            .as<std::string, std::string>()("") == "_Unused");
  CHECK(std::signbit(read_encoder(node_with({keys, {"values_floats", floats({1})}}), 2)
                         .as<std::string, float>()("")));
  CHECK(read_encoder(node_with({keys, {"values_tensor", doubles({1})}, {"default_float", 5.0F}}), 4)
            .as<std::string, double>()("") == 0);
  const auto both = node_with(
      {keys, {"values_int64s", ints({1})}, {"default_int64", 5}, {"default_tensor", ints({6})}});
  CHECK(read_encoder(both, 4).as<std::string, std::int64_t>()("") == 6);
}

TEST_CASE("a tensor's numbers may be raw or in their field") {
  attr values{"values_tensor", labelfuse::detail::column_of(std::vector<std::int16_t>{-7})};
  const auto read = [&] {
    return read_encoder(node_with({{"keys_tensor", texts({"a"})}, values}), 5)
        .as<std::string, std::int16_t>()("a");
  };
  CHECK(read() == -7);
  values.proto.mutable_t()->clear_raw_data();
  values.proto.mutable_t()->add_int32_data(-8);
  CHECK(read() == -8);
}

TEST_CASE("version 1 and CategoryMapper run both ways, and keep the last of a repeated key") {
  const auto classes = node_with({{"classes_strings", texts({"a", "b", "a"})}});
  CHECK(read_encoder(classes, 1, string).as<std::string, std::int64_t>()("a") == 2);
  CHECK(read_encoder(classes, 1, int64).as<std::int64_t, std::string>()(1) == "b");
  expect_error(errc::unsupported, "direction", [&] { read_encoder(classes, 1); });
  const auto mapper = node_with(
      {{"cats_strings", texts({"a"})}, {"cats_int64s", ints({5})}, {"default_string", "?"}},
      "ml.CategoryMapper");
  CHECK(read_encoder(mapper, 3).as<std::int64_t, std::string>()(4) == "?");
}

TEST_CASE("contradictory attributes are named") {
  const attr keys{"keys_strings", texts({"a", "b"})};
  const attr values{"values_int64s", ints({1, 2})};
  const auto fails = [](const std::vector<attr>& attributes, std::int64_t ml_opset,
                        std::string_view cause) {
    expect_error(errc::invalid_model, cause,
                 [&] { read_encoder(node_with(attributes), ml_opset, string); });
  };
  fails({keys, {"values_int64s", ints({1})}}, 2,
        R"(LabelEncoder "enc" has 2 keys but 1 value; export the model again)");
  fails({keys}, 2, "has no values");
  fails({keys, values, {"default_float", 3}}, 2, "of type INT, not FLOAT");
  fails({keys, values, values}, 2, "twice");
  fails({keys, values, {"keys_floats", floats({1, 2})}}, 2, "both keys_strings and keys_floats");
  fails({keys, values}, 1, "does not belong");
  fails({keys, {"values_tensor", ints({1, 2})}}, 3, "does not belong");
  fails({keys, values, {"default_tensor", floats({1})}}, 4, "default_tensor");
  fails({keys, values, {"default_tensor", ints({1, 2})}}, 4, "default_tensor");
  attr huge{"values_tensor", ints({1, 2})};
  huge.proto.mutable_t()->set_dims(0, std::int64_t{1} << 60U);
  fails({keys, huge}, 4, "but holds 2");
}

TEST_CASE("nodes are written only where they run") {
  const encoder<float, double> halves({1.0F}, {0.5}, 0.1);
  expect_error(errc::unsupported, "no kernel from float to double",
               [&] { make_node(halves, "x", "y", 4); });
  expect_error(errc::unsupported, "no kernel", [&] { make_model(halves); });
  const encoder<float, float> filled({not_a_number}, {1.0F}, 0.0F);
  expect_error(errc::unsupported, "NaN", [&] { make_node(filled, "x", "y", 2); });
  CHECK(read_encoder(make_node(filled, "x", "y", 4), 4).as<float, float>()(not_a_number) == 1);
  CHECK(make_node(fusions::round_trip.first, "x", "y", 1).op_type() == "CategoryMapper");
}

TEST_CASE("static encoders, enums, small integers and empty tables become models" *
          needs_runtime()) {
  constexpr auto colours = make_static_encoder<int, colour>({{-5, colour::green}}, colour::unknown);
  const tensor found =
      session(make_model(colours)).run({{"input", vector_of<int>({-5, 1})}}).at("output");
  CHECK(found == vector_of<std::uint8_t>({1, 2}));
  const encoder<double, std::string> empty(std::vector<double>(), std::vector<std::string>(),
                                           "none");
  CHECK(session(make_model(empty), optimiser::on)
            .run({{"input", vector_of<double>({0, 1})}})
            .at("output")
            .text() == "none none");
}

TEST_CASE("run-time types compose, and must match") {
  const any_encoder first = fusions::round_trip.first;
  CHECK(same_table(compose(first, fusions::round_trip.second).as<std::string, std::string>(),
                   fusions::round_trip.expected));
  expect_error(errc::invalid_argument, "its keys are string but its input is int64",
               [&] { compose(first, first); });
  expect_error(errc::invalid_argument, "maps string to int64",
               [&] { static_cast<void>(first.as<std::string, float>()); });
}

TEST_CASE("the character tokenizer, in ML.NET's view and NimbusML's" * needs_runtime()) {
  const tensors texts{{"text", support::column_of<std::string>({"Hi€", "😀"})}};
  CHECK(session(make_character_tokenizer()).run(texts).at("codes") ==
        tensor{{2, 5},
               labelfuse::detail::column_of(
                   std::vector<std::uint16_t>{2, 72, 105, 8364, 3, 2, 65535, 3, 65535, 65535})});
  const tensor nimbus =
      session(make_character_tokenizer<double>({.base = 0}), optimiser::on).run(texts).at("codes");
  CHECK(nimbus.items.type == float64);
  CHECK(nimbus.text() == "1 71 104 8363 2 1 nan 2 nan nan");
  const auto plain = make_character_tokenizer<float>({.base = 0, .markers = false, .padding = -1},
                                                     {.alphabet = "iH"});
  CHECK(session(plain).run(texts).at("codes").text() == "1 0 -1 -1 -1 -1");
}

TEST_CASE("the character tokenizer gives the codes of the one that ML.NET exported" *
          needs_corpus()) {
  onnx::ModelProto exported = corpus_model("mlnet_text_chars");
  for (const auto& [name, type] :
       {std::pair{"text_TextNormalizer", string}, {"text_TextNormalizer_CharTokenizer", uint16}}) {
    labelfuse::detail::declare_tensor(*exported.mutable_graph()->add_output(), name, type,
                                      {-1, -1});
  }
  select_outputs(exported, {"text_TextNormalizer", "text_TextNormalizer_CharTokenizer"});
  std::string every = "😀";
  for (char16_t unit = 1; unit != 0; ++unit) {
    if (unit < 0xD800 || unit > 0xDFFF) every += labelfuse::detail::to_utf8(unit);
  }
  const tensors theirs =
      session(exported).run({{"text", support::column_of<std::string>({every})}});
  const tensors ours =
      session(make_character_tokenizer()).run({{"text", theirs.at("text_TextNormalizer")}});
  CHECK(ours.at("codes").items.size() > 63000);
  CHECK((ours.at("codes") == theirs.at("text_TextNormalizer_CharTokenizer")));
}

TEST_CASE("a table of any number types is read back from its model as it was") {
  const auto survives = []<class K, class V>(const labelfuse::encoder<K, V>& table) {
    return labelfuse::find_encoder(labelfuse::make_model(table)).template as<K, V>() == table;
  };
  CHECK(survives(labelfuse::encoder<std::string, int>({"a"}, {7}, -1)));
  CHECK(survives(labelfuse::encoder<std::uint8_t, bool>({200}, {true}, false)));
  CHECK(survives(labelfuse::encoder<std::uint64_t, std::uint64_t>({~0ULL}, {1ULL << 63U}, 0)));
}

}  // namespace
}  // namespace node_test
