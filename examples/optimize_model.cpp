// usage: optimize_model IN OUT

#include <iostream>
#include <labelfuse/graph.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    labelfuse::model_file file(argv[1]);
    const labelfuse::optimize_report report = labelfuse::optimize(file);
    file.save(argv[2]);
    std::cout << report.before.nodes << " nodes became " << report.after.nodes << '\n';
  } catch (const labelfuse::error& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
