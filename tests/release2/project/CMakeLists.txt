# A project written against release 2. It is never changed to suit the library.
cmake_minimum_required(VERSION 3.21)
project(shop LANGUAGES CXX)

set(LABELFUSE_WITH_ONNX OFF)
set(LABELFUSE_BUILD_PYTHON OFF)
add_subdirectory(../../.. labelfuse)

file(CONFIGURE OUTPUT main.cpp CONTENT [[
#include "tables/shop.hpp"
int main() { return shop::colour.contains("blue") && LABELFUSE_VERSION >= 10100 ? 0 : 1; }
]])
add_executable(shop ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
target_link_libraries(shop PRIVATE labelfuse::core)
labelfuse_generate_header(shop MODEL ../../../examples/models/demo.onnx NAME shop
  DETACH models/rest.onnx HEADER tables/shop.hpp)
