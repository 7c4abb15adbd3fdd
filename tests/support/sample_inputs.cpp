#include "support/sample_inputs.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "labelfuse/ir/cast.hpp"
#include "labelfuse/optimize/one_hot.hpp"

namespace support {
namespace {

using namespace labelfuse::detail;
using labelfuse::data_type;

struct input_column {
  const value* input;
  std::int64_t column;
  auto operator<=>(const input_column&) const = default;
};

// Follows the first column of a tensor back, through picks, Concats and imputers.
input_column origin_of(const value* tensor) {
  std::int64_t column = 0;
  while (tensor->producer != nullptr && tensor->producer->op != opcode::opaque &&
         tensor->producer->op != opcode::constant && tensor->tensor == nullptr) {
    const node& maker = *tensor->producer;
    std::size_t slot = maker.op == opcode::where ? 2 : 0;
    const auto parts = maker.op == opcode::concat ? layout::of(*tensor) : std::nullopt;
    if (const auto chosen = selection_of(maker)) {
      column += chosen->runs[0].begin;
    } else if (const auto part = parts ? parts->at(column) : std::nullopt) {
      slot = part->slot;
      column = part->position;
    } else if (maker.is(family::lookup) || maker.input(slot) == nullptr) {
      break;
    }
    tensor = maker.inputs[slot];
  }
  return {.input = tensor, .column = column};
}

class key_pools {
 public:
  explicit key_pools(model_index& index) {
    for (const node* reader : index.all_nodes()) {
      attempt<lookup_table> table;
      if (reader->is(family::lookup)) table = read_node_table(*reader);
      if (reader->op == opcode::one_hot) table = categories_of(*reader);
      if (!table || table->size() == 0) continue;
      add(own_[origin_of(&reader->in())], table->keys());
      if (table->size() < 10000) add(by_type_[table->keys().type], table->keys());
    }
  }

  const raw_column& keys_for(input_column wanted) {
    const raw_column& own = own_[wanted];
    return own.type == wanted.input->known.type ? own : by_type_[wanted.input->known.type];
  }

 private:
  static void add(raw_column& pool, const raw_column& keys) {
    if (pool.size() == 0 || pool.type == keys.type)
      pool = pool.size() == 0 ? keys : join(pool, keys);
  }

  std::map<input_column, raw_column> own_;
  std::map<data_type, raw_column> by_type_;
};

// One of `keys`, or with none a value that is unlikely to be a key. Text has `words` of them.
raw_column draw(const raw_column& keys, data_type type, int words, std::mt19937& random) {
  if (type != data_type::string) {
    return keys.size() > 0 ? keys.at(random() % keys.size())
                           : *cast_column(one_item(static_cast<word>(random() % 100)), type);
  }
  std::string text;
  for (int at = 0; at < words; ++at) {
    text += concat({at == 0 ? "" : " ", keys.size() > 0 ? keys.text_at(random() % keys.size())
                                                        : concat({"Unknown é", random() % 50})});
  }
  return one_item(text);
}

bool tokenizes(const onnx::ModelProto& model) {
  return std::ranges::any_of(model.graph().node(),
                             [](const auto& each) { return each.op_type() == "Tokenizer"; });
}

}  // namespace

tensors sample_inputs(const onnx::ModelProto& model, std::int64_t rows, double unknown,
                      unsigned seed) {
  model_index index(model);
  infer_facts(index);
  key_pools pools(index);
  std::mt19937 random(seed);
  const bool sentences = tokenizes(model);
  tensors inputs;
  for (const value* input : index.main().inputs) {
    if (std::ranges::count(index.main().initializers, input) > 0) continue;
    shape extents = input->known.shape.value_or(shape{open_dim});
    if (!extents.empty() && extents[0] == open_dim) extents[0] = sentences ? 1 : rows;
    std::ranges::replace(extents, open_dim, 1);
    const data_type type = input->known.type;
    raw_builder items(type);
    for (std::int64_t at = 0; at < product(extents); ++at) {
      const raw_column& keys =
          pools.keys_for({.input = input, .column = extents.size() > 1 ? at % extents.back() : 0});
      const bool known = keys.size() > 0 && std::generate_canonical<double, 32>(random) >= unknown;
      items.append(draw(known ? keys : raw_column(), type, sentences ? 4 : 1, random));
    }
    inputs[input->name] = {extents, items.finish()};
  }
  return inputs;
}

bool takes_batches(const onnx::ModelProto& model) {
  return sample_inputs(model, 1, 0, 0).begin()->second.dims !=
         sample_inputs(model, 2, 0, 0).begin()->second.dims;
}

std::vector<std::filesystem::path> models_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".onnx") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace support
