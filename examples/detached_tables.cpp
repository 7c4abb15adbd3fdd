// usage: detached_tables ORIGINAL REST
// The string lookups are compiled into this program, so the model that it runs takes only numbers.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <span>

#include "demo_tables.hpp"

namespace {

constexpr std::array<std::int64_t, 2> one_row{1, 1};

Ort::Value number_tensor(float number) {
  Ort::Value tensor = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(),
                                                      one_row.data(), one_row.size());
  *tensor.GetTensorMutableData<float>() = number;
  return tensor;
}

Ort::Value string_tensor(const char* word) {
  Ort::Value tensor =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), one_row.data(), one_row.size(),
                               ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  tensor.FillStringTensorElement(word, 0);
  return tensor;
}

float first_score(const char* model, const std::array<const char*, 2>& names,
                  const std::array<Ort::Value, 2>& inputs) {
  const Ort::Env environment;
  Ort::Session loaded(environment, model, Ort::SessionOptions());
  const char* output = "probabilities";
  return *loaded.Run(Ort::RunOptions(), names.data(), inputs.data(), inputs.size(), &output, 1)[0]
              .GetTensorData<float>();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    const float original =
        first_score(argv[1], {"colour", "size"}, {string_tensor("white"), string_tensor("M")});
    const float detached = first_score(
        argv[2], {"colour_code", "size_code"},
        {number_tensor(demo_tables::colour("white")), number_tensor(demo_tables::size("M"))});
    std::cout << detached << (detached == original ? " as in" : " unlike") << " the original\n";
  } catch (const Ort::Exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
