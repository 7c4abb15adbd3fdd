// usage: first_answer_predictor KEY MODEL
// Answers one row, whose strings are KEY and whose numbers are 0.

#include <exception>
#include <string>
#include <vector>

#include "labelfuse/graph/compile.hpp"
#include "labelfuse/proto/model_file.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const labelfuse::predictor model = labelfuse::compile(labelfuse::model_file(argv[2]));
  const labelfuse::any_column key(std::vector<std::string>{argv[1]});
  const labelfuse::any_column zero(std::vector<float>{0});
  std::vector<labelfuse::any_column> row;
  for (const labelfuse::port& each : model.inputs())
    row.push_back(each.type == labelfuse::data_type::string ? key : zero);
  return model.run(row).empty() ? 1 : 0;
} catch (const std::exception&) {
  return 1;
}
