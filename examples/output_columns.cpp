// Annotations, chosen outputs, real names and codes, on the demo model.
// usage: output_columns IN OUT

#include <iostream>
#include <labelfuse/graph.hpp>

namespace {

// Names the slots of a vector, where ML.NET's reader finds them.
void annotate(onnx::ModelProto& model) {
  labelfuse::write_annotation(model, {"probabilities", "SlotNames", {"kept", "returned"}});
}

// The annotation follows its column. With `.restore`, ML.NET's Score.output would become Score.
void rename(onnx::ModelProto& model) {
  labelfuse::rename_outputs(model, {.restore = true, .map = {{"probabilities", "Score"}}});
}

// Classes from 1, as ML.NET counts its keys.
void recode(onnx::ModelProto& model) {
  labelfuse::recode_output(model, "label", {.add = 1, .type = labelfuse::data_type::uint32});
}

// Drops whatever only the other outputs need.
void select(onnx::ModelProto& model) { labelfuse::select_outputs(model, {"Score"}); }

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    labelfuse::model_file file(argv[1]);
    annotate(file.proto());
    rename(file.proto());
    recode(file.proto());
    select(file.proto());
    file.save(argv[2]);
    for (const std::string& name : labelfuse::read_annotation(file.proto(), "Score").items)
      std::cout << name << ' ';
  } catch (const labelfuse::error& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
