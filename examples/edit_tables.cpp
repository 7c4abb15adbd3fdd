// usage: edit_tables IN OUT

#include <iostream>
#include <labelfuse/graph.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    labelfuse::model_file file(argv[1]);
    onnx::ModelProto& model = file.proto();
    labelfuse::unzip_outputs(model);

    // Callers send their own codes for colours, and get a word in place of the class's number.
    labelfuse::splice_before(model, "colour", labelfuse::any_encoder({1, 2}, {"red", "white"}, ""));
    labelfuse::splice_after(model, "label",
                            labelfuse::any_encoder({0, 1}, {"kept", "returned"}, "?"));
    const labelfuse::replace_report report = labelfuse::replace_table(
        model, "colour",
        {.entries = labelfuse::any_encoder({1, 2, 3}, {"red", "white", "red"}, "")});
    file.save(argv[2]);
    std::cout << report.added.size() << " key added\n";
  } catch (const labelfuse::error& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
