#pragma once

// Turns a graph into a flat program, node by node. This file lists the operators that compile.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/estimators.hpp"
#include "labelfuse/graph/detail/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using lowering_function = tensors (*)(const site&);
using operator_list = std::map<std::string_view, lowering_function>;

inline operator_list standard_operators() {
  // clang-format off
  return {
      {"Identity", lower_identity}, {"Constant", lower_constant}, {"Reshape", lower_reshape},
      {"Flatten", lower_flatten}, {"Squeeze", lower_squeeze}, {"Unsqueeze", lower_unsqueeze},
      {"Transpose", lower_transpose}, {"Concat", lower_concat}, {"Split", lower_split},
      {"Slice", lower_slice}, {"Gather", lower_gather}, {"GatherND", lower_gather},
      {"Cast", lower_cast}, {"CastLike", lower_cast}, {"TfIdfVectorizer", lower_word_count},
      {"Shape", lower_shape}, {"ConstantOfShape", lower_fill},

      {"Neg", lower_unary<op::negate>}, {"Abs", lower_unary<op::absolute>},
      {"Exp", lower_unary<op::exp>}, {"Log", lower_unary<op::log>}, {"Sqrt", lower_unary<op::sqrt>},
      {"Tanh", lower_unary<op::tanh>}, {"Sigmoid", lower_unary<op::logistic>},
      {"Floor", lower_unary<op::floor>}, {"Ceil", lower_unary<op::ceil>},
      {"Round", lower_unary<op::round>}, {"Reciprocal", lower_reciprocal},
      {"Relu", lower_relu}, {"LeakyRelu", lower_relu}, {"Clip", lower_clip}, {"Pow", lower_power},
      {"Add", lower_chain<op::add>}, {"Sum", lower_chain<op::add>}, {"Mean", lower_chain<op::add>},
      {"Sub", lower_chain<op::subtract>}, {"Mul", lower_chain<op::multiply>},
      {"Div", lower_chain<op::divide>}, {"Min", lower_chain<op::least>},
      {"Max", lower_chain<op::greatest>}, {"BitShift", lower_shift}, {"Sign", lower_sign},

      {"Equal", lower_chain<op::equal>}, {"Less", lower_chain<op::less>},
      {"LessOrEqual", lower_chain<op::less_or_equal>}, {"Greater", lower_swapped<op::less>},
      {"GreaterOrEqual", lower_swapped<op::less_or_equal>}, {"IsNaN", lower_is_nan},
      {"And", lower_chain<op::bit_and>}, {"Or", lower_chain<op::bit_or>},
      {"Xor", lower_chain<op::bit_xor>}, {"Not", lower_not}, {"Where", lower_where},

      {"MatMul", lower_matmul}, {"Gemm", lower_gemm}, {"Softmax", lower_softmax},
      {"LogSoftmax", lower_softmax}, {"ArgMax", lower_choice<op::arg_max>},
      {"ArgMin", lower_choice<op::arg_min>}, {"ReduceSum", lower_reduction<op::add>},
      {"ReduceMean", lower_reduction<op::add>}, {"ReduceSumSquare", lower_reduction<op::add>},
      {"ReduceL1", lower_reduction<op::add>}, {"ReduceL2", lower_reduction<op::add>},
      {"ReduceLogSumExp", lower_reduction<op::add>}, {"ReduceProd", lower_reduction<op::multiply>},
      {"ReduceMin", lower_reduction<op::least>}, {"ReduceMax", lower_reduction<op::greatest>},
      {"LpNormalization", lower_lp_norm},
  };
}

inline operator_list ml_operators() {
  return {
      {"LabelEncoder", lower_encoder}, {"CategoryMapper", lower_encoder},
      {"OneHotEncoder", lower_one_hot}, {"ArrayFeatureExtractor", lower_extractor},
      {"FeatureVectorizer", lower_vectorizer}, {"ZipMap", lower_zip_map}, {"Scaler", lower_scaler},
      {"Imputer", lower_imputer}, {"Binarizer", lower_binarizer}, {"Normalizer", lower_normalizer},
      {"LinearRegressor", lower_linear_regressor}, {"LinearClassifier", lower_linear_classifier},
      {"SVMRegressor", lower_support_vectors}, {"SVMClassifier", lower_support_vectors},
      {"TreeEnsembleRegressor", lower_trees}, {"TreeEnsembleClassifier", lower_trees},
      {"TreeEnsemble", lower_trees},
  };
  // clang-format on
}

class lowering {
 public:
  explicit lowering(const onnx::ModelProto& model) : index_(model) {
    const scope& main = index_.main();
    for (const value* each : main.initializers)
      defaults_.emplace(each, static_cast<int>(defaults_.size()));
    for (int at = 0; const value* input : main.inputs) {
      const onnx::ValueInfoProto& info = model.graph().input(at++);
      if (!defaults_.contains(input))
        attempt_to("the input " + quote(input->name), [&] { add_input(*input, info); });
    }
    for (const node* each : main.nodes)
      attempt_to(describe(*each->proto), [&] { add_node(*each); });
    for (const value* output : main.outputs)
      attempt_to("the output " + quote(output->name), [&] { add_output(*output); });
  }

  // Throws with all that could not be lowered.
  program finish() {
    if (problem_count_ > 0) {
      fail(errc::unsupported, {"the model cannot be compiled: ", problems_},
           {"labelfuse detach takes its tables out, and leaves the rest to a runtime"});
    }
    build_.add_refusals();
    return std::move(build_.made);
  }

 private:
  template <class Action>
  void attempt_to(const std::string& subject, const Action& action) {
    recover_from(action, [&](const error& problem) {
      problems_ += concat({problem_count_++ == 0 ? "" : ", ", subject, " (", problem.cause(), ")"});
    });
  }

  static port port_of(const value& named, const tensor& x) {
    port made{.name = named.name, .type = x.type, .width = x.items.size(), .labels = x.labels};
    for (const std::size_t extent : x.shape)
      made.shape.push_back(static_cast<std::int64_t>(extent));
    if (x.row_axis) made.shape[*x.row_axis] *= -1;
    return made;
  }

  void add_input(const value& input, const onnx::ValueInfoProto& info) {
    const auto& declared = info.type().tensor_type();
    tensor x{.type = to_data_type(declared.elem_type())};
    if (x.type == data_type::unknown)
      decline({"it is not a tensor of strings, integers or floats"});
    if (!declared.has_shape()) decline({"it has no declared shape"});
    for (const auto& dim : declared.shape().dim()) {
      if (dim.dim_value() <= 0 && x.rank() > 0) decline({"an axis after its first is open"});
      if (dim.dim_value() <= 0) x.row_axis = 0;
      x.shape.push_back(static_cast<std::size_t>(std::max<std::int64_t>(dim.dim_value(), 1)));
    }
    program& made = build_.made;
    x.items = build_.new_slots(x.type, product(x.shape));
    for (std::uint32_t at = 0; at < x.items.size(); ++at)
      x.items[at].origin = {.input = narrow(made.inputs.size()), .position = at};
    made.inputs.emplace_back(port_of(input, x)).is_used = !input.unused();
    made.input_slots.push_back(x.items[0].slot);
    known_[&input] = std::move(x);
  }

  // Null if what makes it was declined.
  const tensor* tensor_of(const value& wanted) {
    if (const auto found = known_.find(&wanted); found != known_.end()) return &found->second;
    if (wanted.producer != nullptr || (wanted.is_input && !defaults_.contains(&wanted)))
      return nullptr;
    const auto place = defaults_.find(&wanted);
    if (place == defaults_.end()) decline({quote(wanted.name), " is a sparse constant"});
    const onnx::TensorProto& stored = index_.model().graph().initializer(place->second);
    const attempt<raw_column> items = read_tensor(stored);
    if (!items)
      decline({quote(wanted.name), " is in an external file, or of a type that is not compiled"});
    const extents shape(stored.dims().begin(), stored.dims().end());
    return &(known_[&wanted] = constant(build_, *items, shape));
  }

  [[nodiscard]] lowering_function function_for(const onnx::NodeProto& proto) const {
    const auto list = operators_.find(same_domain(proto.domain(), "") ? "" : proto.domain());
    if (list == operators_.end() || !list->second.contains(proto.op_type()))
      decline({"this operator is not compiled"});
    // Before opset 7, broadcasting was by attributes.
    if (find_attribute(proto, "broadcast") != nullptr) decline({"its opset is too old"});
    return list->second.at(proto.op_type());
  }

  // Bagging stacks its estimators' answers on an axis before the rows, and at once reduces it.
  static bool is_reduced_stack(const node& next) {
    const node* reader = next.out().sole_reader();
    return next.proto->op_type() == "Concat" && reader != nullptr &&
           reader->proto->op_type().starts_with("Reduce");
  }

  void add_node(const node& next) {
    const lowering_function lower = function_for(*next.proto);
    site at{.build = &build_, .origin = &next, .inputs = {}};
    for (const value* input : next.inputs) {
      at.inputs.push_back(input != nullptr ? tensor_of(*input) : nullptr);
      if (input != nullptr && at.inputs.back() == nullptr) return;
    }
    if (next.outputs.empty() || next.outputs[0] == nullptr) decline({"it has no first output"});
    tensors results = lower(at);
    if (!at.is("ZipMap") && !at.is("Identity")) results[0].labels.reset();
    if (results.size() < next.outputs.size()) decline({"it has too many outputs"});
    for (std::size_t slot = 0; slot < next.outputs.size(); ++slot) {
      tensor& x = results[slot];
      if (product(x.shape) != x.items.size()) decline({"its shape does not fit its input"});
      if (x.row_axis && product(x.shape, 0, *x.row_axis) != 1 && !is_reduced_stack(next))
        decline({"it works across rows"});
      if (next.outputs[slot] != nullptr) known_[next.outputs[slot]] = std::move(x);
    }
    // So that a long chain of steps on a wide matrix holds few copies of it.
    for (const value* input : next.inputs) {
      if (input != nullptr && ++reads_[input] == input->uses.size() && !input->pinned())
        known_.erase(input);
    }
  }

  void add_output(const value& output) {
    const tensor* x = tensor_of(output);
    if (x == nullptr) return;
    build_.made.output_slots.push_back(build_.place(x->type, x->items));
    build_.made.outputs.push_back(port_of(output, *x));
  }

  std::map<std::string_view, operator_list> operators_{
      {"", standard_operators()},
      {ml_domain, ml_operators()},
      {contrib_domain, {{"Tokenizer", lower_tokenizer}, {"MurmurHash3", lower_hash}}}};
  model_index index_;
  builder build_;
  std::unordered_map<const value*, int> defaults_;  // each initializer's place in the graph
  std::unordered_map<const value*, tensor> known_;
  std::unordered_map<const value*, std::size_t> reads_;
  std::string problems_;
  std::size_t problem_count_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
