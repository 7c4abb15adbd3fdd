// usage: first_answer_onnxruntime KEY MODEL
// Answers one row, whose strings are KEY and whose numbers are 0.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session model(environment, argv[2], options);
  const Ort::AllocatorWithDefaultOptions memory;
  Ort::IoBinding row(model);
  const std::array<std::int64_t, 2> shape{1, 1};
  for (std::size_t at = 0; at < model.GetInputCount(); ++at) {
    const auto type = model.GetInputTypeInfo(at).GetTensorTypeAndShapeInfo().GetElementType();
    Ort::Value item = Ort::Value::CreateTensor(memory, shape.data(), shape.size(), type);
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      item.FillStringTensorElement(argv[1], 0);
    } else {
      *item.GetTensorMutableData<float>() = 0;
    }
    row.BindInput(model.GetInputNameAllocated(at, memory).get(), item);
  }
  for (std::size_t at = 0; at < model.GetOutputCount(); ++at)
    row.BindOutput(model.GetOutputNameAllocated(at, memory).get(), memory.GetInfo());
  model.Run(Ort::RunOptions(nullptr), row);
  return 0;
} catch (const std::exception&) {
  return 1;
}
