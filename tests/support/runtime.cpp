#include "support/runtime.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <sstream>
#include <stdexcept>

#ifdef LABELFUSE_HAVE_RUNTIME
#include <onnxruntime_cxx_api.h>

// ONNX Runtime leaks a few bytes of its own. LeakSanitizer looks for a function of this name.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libonnxruntime.so"; }
#endif

namespace support {

namespace detail = labelfuse::detail;

bool tensor::operator==(const tensor& other) const {
  // Written out here, so that a fault in the library's own comparison cannot hide another.
  if (dims != other.dims || items.type != other.items.type || items.size() != other.items.size())
    return false;
  const auto is_nan = [&](std::int64_t bits) {
    if (items.type == labelfuse::data_type::float32)
      return std::isnan(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    return items.type == labelfuse::data_type::float64 && std::isnan(std::bit_cast<double>(bits));
  };
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (items.is_text() ? items.strings[at] != other.items.strings[at]
                        : items.words[at] != other.items.words[at] &&
                              !(is_nan(items.words[at]) && is_nan(other.items.words[at])))
      return false;
  }
  return true;
}

std::string tensor::text() const {
  std::string all;
  for (std::size_t at = 0; at < items.size(); ++at) all += (at == 0 ? "" : " ") + items.text_at(at);
  return all;
}

double largest_difference(const tensors& before, const tensors& after) {
  double largest = 0;
  for (const auto& [name, old] : before) {
    if (!old.items.is_text() && !detail::is_float(old.items.type)) continue;
    std::istringstream was(old.text());
    std::istringstream is(after.at(name).text());
    for (std::string a, b; was >> a && is >> b;) {
      const double size = std::max(1.0, std::abs(std::strtod(a.c_str(), nullptr)));
      const double difference =
          std::abs(std::strtod(a.c_str(), nullptr) - std::strtod(b.c_str(), nullptr)) / size;
      if (a != b && !(a.ends_with("nan") && b.ends_with("nan")))
        largest = std::max(largest, std::isnan(difference) ? 1 : difference);
    }
  }
  return largest;
}

#ifdef LABELFUSE_HAVE_RUNTIME

namespace {

Ort::Env& environment() {
  static Ort::Env shared(ORT_LOGGING_LEVEL_FATAL);
  return shared;
}

Ort::SessionOptions options_for(GraphOptimizationLevel level) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetGraphOptimizationLevel(level).SetLogSeverityLevel(
      ORT_LOGGING_LEVEL_FATAL);
  return options;
}

Ort::SessionOptions options_for(optimiser level) {
  return options_for(level == optimiser::on ? ORT_ENABLE_ALL : ORT_DISABLE_ALL);
}

// Version 1.20 ends at opset 21. skl2onnx writes 22, which only allows more types of floats.
std::string loadable_bytes(const onnx::ModelProto& model) {
  if (ORT_API_VERSION > 20) return model.SerializeAsString();
  onnx::ModelProto older = model;
  for (auto& imported : *older.mutable_opset_import()) {
    if (imported.domain().empty() && imported.version() == 22) imported.set_version(21);
  }
  return older.SerializeAsString();
}

// Older versions give names only one at a time.
template <class NameAt>
std::vector<std::string> listed_names(const Ort::Session& model, std::size_t count,
                                      NameAt name_at) {
  std::vector<std::string> all(count);
  for (std::size_t at = 0; at < count; ++at)
    all[at] = (model.*name_at)(at, Ort::AllocatorWithDefaultOptions()).get();
  return all;
}

Ort::Value to_value(const tensor& given) {
  const detail::raw_column& items = given.items;
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), given.dims.data(),
                                              given.dims.size(),
                                              static_cast<ONNXTensorElementDataType>(items.type));
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (items.is_text()) {
      items.strings[at].copy(
          value.GetResizedStringTensorElementBuffer(at, items.strings[at].size()),
          std::string::npos);
    } else {
      detail::with_number_type(items.type, [&]<class T>(T /*type*/) {
        value.GetTensorMutableData<T>()[at] = detail::from_word<T>(items.words[at]);
      });
    }
  }
  return value;
}

// A sequence or a map, such as ZipMap's, becomes the texts of all that it holds.
tensor from_value(const Ort::Value& value) {
  detail::raw_builder texts(labelfuse::data_type::string);
  if (!value.IsTensor()) {
    for (std::size_t at = 0; at < value.GetCount(); ++at) {
      texts.push_text(
          from_value(value.GetValue(static_cast<int>(at), Ort::AllocatorWithDefaultOptions()))
              .text());
    }
    return {{static_cast<std::int64_t>(value.GetCount())}, texts.finish()};
  }
  const auto info = value.GetTensorTypeAndShapeInfo();
  const labelfuse::data_type type = detail::to_data_type(info.GetElementType());
  if (type == labelfuse::data_type::unknown)
    throw std::runtime_error("an output has a type that cannot be compared");
  if (type == labelfuse::data_type::string) {
    for (std::size_t at = 0; at < info.GetElementCount(); ++at)
      texts.push_text(value.GetStringTensorElement(at));
    return {info.GetShape(), texts.finish()};
  }
  return {info.GetShape(), detail::with_number_type(type, [&]<class T>(T /*type*/) {
            return detail::make_words(type, info.GetElementCount(),
                                      [&](std::size_t at) { return value.GetTensorData<T>()[at]; });
          })};
}

}  // namespace

struct session::state {
  struct call {
    std::vector<const char*> input_names;
    std::vector<Ort::Value> inputs;
    std::vector<const char*> output_names;
  };

  explicit state(Ort::Session loaded)
      : model(std::move(loaded)),
        input_names(
            listed_names(model, model.GetInputCount(), &Ort::Session::GetInputNameAllocated)),
        output_names(
            listed_names(model, model.GetOutputCount(), &Ort::Session::GetOutputNameAllocated)) {
    for (const std::string& name :
         listed_names(model, model.GetOverridableInitializerCount(),
                      &Ort::Session::GetOverridableInitializerNameAllocated))
      input_names.push_back(name);
  }

  [[nodiscard]] call bind(const tensors& inputs) const {
    call bound;
    for (const std::string& name : input_names) {
      if (!inputs.contains(name)) continue;
      bound.input_names.push_back(name.c_str());
      bound.inputs.push_back(to_value(inputs.at(name)));
    }
    for (const std::string& name : output_names) bound.output_names.push_back(name.c_str());
    return bound;
  }

  std::vector<Ort::Value> run(const call& bound) {
    return model.Run(Ort::RunOptions(nullptr), bound.input_names.data(), bound.inputs.data(),
                     bound.inputs.size(), bound.output_names.data(), bound.output_names.size());
  }

  Ort::Session model;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

session::session(const onnx::ModelProto& model, optimiser level) {
  const std::string bytes = loadable_bytes(model);
  state_ = std::make_shared<state>(
      Ort::Session(environment(), bytes.data(), bytes.size(), options_for(level)));
}

session::session(const std::filesystem::path& file, optimiser level)
    : state_(
          std::make_shared<state>(Ort::Session(environment(), file.c_str(), options_for(level)))) {}

tensors session::run(const tensors& inputs) const {
  const std::vector<Ort::Value> values = state_->run(state_->bind(inputs));
  tensors outputs;
  for (std::size_t at = 0; at < values.size(); ++at)
    outputs.emplace(state_->output_names[at], from_value(values[at]));
  return outputs;
}

std::function<void()> session::prepare(const tensors& inputs) const {
  return [loaded = state_, bound = std::make_shared<state::call>(state_->bind(inputs))] {
    loaded->run(*bound);
  };
}

void optimise_offline(const std::filesystem::path& from, const std::filesystem::path& to) {
  Ort::SessionOptions options = options_for(ORT_ENABLE_BASIC);
  options.SetOptimizedModelFilePath(to.c_str());
  const Ort::Session written(environment(), from.c_str(), options);
}

#else

namespace {
[[noreturn]] void no_runtime() { throw std::logic_error("built without ONNX Runtime"); }
}  // namespace

session::session(const onnx::ModelProto& /*model*/, optimiser /*level*/) { no_runtime(); }
session::session(const std::filesystem::path& /*file*/, optimiser /*level*/) { no_runtime(); }
tensors session::run(const tensors& /*inputs*/) const { no_runtime(); }
std::function<void()> session::prepare(const tensors& /*inputs*/) const { no_runtime(); }
void optimise_offline(const std::filesystem::path& /*from*/, const std::filesystem::path& /*to*/) {
  no_runtime();
}

#endif

}  // namespace support
