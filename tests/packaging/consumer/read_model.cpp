// The adapter from its headers alone.

#include <labelfuse/proto/model_file.hpp>

int main(int argc, char** argv) {
  try {
    return argc > 1 && labelfuse::model_file(argv[1]).proto().graph().node_size() > 0 ? 0 : 1;
  } catch (const std::exception&) {
    return 1;
  }
}
