// Large lists that stay in the bytes of their file.

#include <random>

#include "support/expect.hpp"
#include "support/held_model.hpp"

namespace held_lists_test {
namespace {

using namespace support;
using enum data_type;
using labelfuse::model_file;

std::string field(int number, const std::string& payload) {
  return labelfuse::detail::field_head(number, payload.size()) + payload;
}

names many_words(std::size_t count) {
  names words;
  for (std::size_t at = 0; at < count; ++at) words.push_back("word " + std::to_string(at));
  return words;
}

// Every kind of list, in a subgraph too. The Scaler's lists are packed, as ML.NET writes them.
std::string model_with_lists(std::size_t count) {
  names words = many_words(count);
  const raw_column codes = labelfuse::detail::count_from(-2, count + 1);
  graph_builder graph(4);
  const std::string first = graph.encoder(graph.input("x", string), texts(words), codes);
  words.emplace_back("other");
  graph.output(graph.encoder(first, codes.first(count), texts(words)), string);
  graph_builder branch(4, "inner");
  branch.output(branch.constant(texts(words), {static_cast<std::int64_t>(count + 1)}), string);
  graph.output(always(graph, branch), string);
  graph.output(graph.constant(codes, {static_cast<std::int64_t>(count + 1)}), int64);
  graph.input("z", float32, shape{-1, static_cast<std::int64_t>(count)});
  onnx::ModelProto model = graph.ending_in("scaled", float32);
  std::string scaler =
      field(1, "z") + field(2, "scaled") + field(4, "Scaler") + field(7, "ai.onnx.ml");
  for (const char* name : {"offset", "scale"})
    scaler += field(5, field(1, name) + field(7, std::string(4 * count, '@')) + "\xA0\x01\x06");
  const std::string body = model.graph().SerializeAsString() + field(1, scaler);
  model.clear_graph();
  return model.SerializeAsString() + field(7, body);
}

model_file read(const std::string& bytes) {
  return model_file::from_memory(std::as_bytes(std::span(bytes)));
}

std::string written(labelfuse::model_view model) {
  std::ostringstream out;
  labelfuse::save_model(model, out);
  return out.str();
}

TEST_CASE("damaged bytes are accepted and refused as protobuf does") {
  const std::string sound = model_with_lists(4);
  CHECK(reads_as_protobuf_does(sound, 1));
  CHECK(reads_as_protobuf_does(sound + sound, 1));
  for (unsigned seed = 0; seed < 4000; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = sound;
    for (unsigned edit = 0; edit <= seed % 3; ++edit) {
      char& byte = bytes[random() % bytes.size()];
      byte = seed % 2 == 0 ? static_cast<char>(random()) : sound[random() % sound.size()];
    }
    CHECK_MESSAGE(reads_as_protobuf_does(bytes, 1 + (seed % 16)), "seed ", seed);
  }
}

TEST_CASE("lists stay packed or unpacked, as the file has them") {
  for (const std::size_t count : {4U, 1000U}) {
    const std::string bytes = model_with_lists(count);
    model_file file = read(bytes);
    labelfuse::optimize(file, {.disabled_rules = labelfuse::rule_names()});
    CHECK(written(file).size() == bytes.size());
    CHECK(contains(written(file), field(7, std::string(4 * count, '@'))));
  }
}

std::size_t parsed_bytes(labelfuse::model_view model) {
  return labelfuse::detail::message_of(model).ByteSizeLong();
}

TEST_CASE("a file optimises to the same model as its message does") {
  const std::string bytes = model_with_lists(2000);
  model_file held = read(bytes);
  model_file whole = read(bytes);
  CHECK(parsed_bytes(held) + 50000 < whole.proto().ByteSizeLong());
  CHECK((written(read(written(held)).proto()) == written(whole)));
  CHECK(!labelfuse::optimize(whole.proto()).applied.empty());
  labelfuse::optimize(held);
  CHECK(parsed_bytes(held) + 30000 < whole.proto().ByteSizeLong());
  CHECK((written(read(written(held)).proto()) == written(whole)));
  CHECK((held.proto().SerializeAsString() == whole.proto().SerializeAsString()));
}

TEST_CASE("no message that a user can see lacks its lists") {
  const std::string bytes = model_with_lists(2000);
  const std::string whole = read(bytes).proto().SerializeAsString();
  SUBCASE("a copy of the message, after its file has gone") {
    const onnx::ModelProto copy = read(bytes).proto();
    CHECK((copy.SerializeAsString() == whole));
  }
  SUBCASE("a const message, which is the model from then on") {
    model_file file = read(bytes);
    const onnx::ModelProto& seen = std::as_const(file).proto();
    CHECK((seen.SerializeAsString() == whole));
    CHECK(&file.proto() == &seen);
    labelfuse::optimize(file);
    CHECK((seen.SerializeAsString() == written(file)));
    CHECK((seen.SerializeAsString() != whole));
  }
  SUBCASE("the nodes that a rule sees") {
    model_file file = read(bytes);
    int keys = 0;
    const labelfuse::rule count{
        "count", [&](labelfuse::rewriter& at) {
          if (at.node().op_type() == "LabelEncoder")
            keys = labelfuse::detail::attribute_of(at.node(), "keys_strings").strings_size();
        }};
    labelfuse::optimize(file, {.extra_rules = {count}});
    CHECK(keys == 2000);
  }
  SUBCASE("the front of a detached model") {
    const labelfuse::encoder<std::string, std::int64_t> table =
        labelfuse::make_ordinal_encoder<std::string>(many_words(2000));
    model_file file = read(labelfuse::make_model(table).SerializeAsString());
    onnx::ModelProto front;
    REQUIRE(front.ParseFromString(labelfuse::detach_tables(file).front.SerializeAsString()));
    CHECK(labelfuse::find_encoder(front).size() == 2000);
  }
}

TEST_CASE("a std::reference_wrapper passes for a message") {
  onnx::ModelProto model = read(model_with_lists(4)).proto();
  CHECK(!labelfuse::optimize(std::ref(model)).applied.empty());
  CHECK(labelfuse::encoder_names(std::cref(model)).size() == 1);
}

TEST_CASE("an edit is kept though a later argument or a rule asks the file for its message") {
  const std::string bytes = model_with_lists(2000);
  model_file plain = read(bytes);
  labelfuse::optimize(plain);
  const std::string expected = plain.proto().SerializeAsString();
  for (const bool is_const : {true, false}) {
    model_file file = read(bytes);
    const labelfuse::model_ref first_argument(file);
    std::ignore = is_const ? std::as_const(file).proto() : file.proto();
    labelfuse::optimize(first_argument);
    CHECK((read(written(file)).proto().SerializeAsString() == expected));
  }
  model_file file = read(bytes);
  const labelfuse::rule looks{
      "looks", [&](labelfuse::rewriter& /*at*/) { std::ignore = std::as_const(file).proto(); }};
  labelfuse::optimize(file, {.extra_rules = {looks}});
  CHECK((file.proto().SerializeAsString() == expected));
}

TEST_CASE("what converts to a message or a file passes for one") {
  struct makes_a_message {
    // NOLINTNEXTLINE(*-explicit-*)
    operator onnx::ModelProto() const { return read(model_with_lists(4)).proto(); }
  };
  CHECK(labelfuse::encoder_names(makes_a_message()).size() == 2);
  model_file file = read(model_with_lists(2000));
  labelfuse::optimize(std::ref(file));
  CHECK(labelfuse::encoder_names(std::cref(file)).size() == 1);
}

TEST_CASE("a file may shrink once it is read, and a mapped one may be saved in place") {
  const scratch_folder folder;
  const std::string bytes = model_with_lists(2000);
  folder.write("m.onnx", bytes);
  model_file copied(folder / "m.onnx");
  fs::resize_file(folder / "m.onnx", 10);
  copied.save(folder / "m.onnx");
  const std::string saved = folder.read("m.onnx");
  CHECK((saved == written(read(bytes))));
  model_file mapped = model_file::mapped(folder / "m.onnx");
  mapped.save(folder / "m.onnx");
  mapped.save(folder / "m.onnx");
  CHECK((folder.read("m.onnx") == saved));
}

}  // namespace
}  // namespace held_lists_test
