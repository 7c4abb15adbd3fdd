find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Protobuf aborts a process in which two copies of a message register under one name, and the onnx
# and onnxruntime packages bring their own. So the module's messages are compiled under another.
get_target_property(onnx_libraries labelfuse::onnx_dependencies INTERFACE_LINK_LIBRARIES)
list(GET onnx_libraries 0 onnx_messages)
get_target_property(onnx_includes ${onnx_messages} INTERFACE_INCLUDE_DIRECTORIES)
find_file(LABELFUSE_ONNX_SCHEMA NAMES onnx/onnx-ml.proto onnx/onnx.proto HINTS ${onnx_includes} PATH_SUFFIXES include REQUIRED)
file(READ ${LABELFUSE_ONNX_SCHEMA} schema)
string(REPLACE "package onnx;" "package labelfuse_onnx;" schema "${schema}")
string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
set(messages ${CMAKE_CURRENT_BINARY_DIR}/messages)
file(CONFIGURE OUTPUT ${messages}/labelfuse_onnx.proto CONTENT "@schema@" @ONLY)
file(CONFIGURE OUTPUT ${messages}/onnx/onnx_pb.h
     CONTENT "#pragma once\n#include <labelfuse_onnx.pb.h>\nnamespace onnx = labelfuse_onnx;\n")
find_program(LABELFUSE_PROTOC protoc HINTS ${onnx_includes}/../bin /usr/bin REQUIRED)
add_custom_command(OUTPUT ${messages}/labelfuse_onnx.pb.cc ${messages}/labelfuse_onnx.pb.h
                   COMMAND ${LABELFUSE_PROTOC} --cpp_out=. labelfuse_onnx.proto
                   WORKING_DIRECTORY ${messages} DEPENDS ${messages}/labelfuse_onnx.proto)
add_library(labelfuse_python_messages STATIC ${messages}/labelfuse_onnx.pb.cc)
target_include_directories(labelfuse_python_messages SYSTEM PUBLIC ${messages})
target_link_libraries(labelfuse_python_messages PUBLIC protobuf::libprotobuf labelfuse::core)
set_target_properties(labelfuse_python_messages PROPERTIES
                      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# In a wheel, the command links this too.
labelfuse_add_library(labelfuse_python_library labelfuse_python_messages)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(labelfuse_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(labelfuse_python PRIVATE labelfuse_python_library)
target_compile_definitions(labelfuse_python PRIVATE LABELFUSE_VERSION_TEXT="${PROJECT_VERSION}")
labelfuse_own_target(labelfuse_python)
# Not the module itself, which holds the loops over columns.
labelfuse_quick_to_build(labelfuse_python_messages nanobind-static)
set_target_properties(labelfuse_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/labelfuse)

if(SKBUILD)
  install(TARGETS labelfuse_python DESTINATION labelfuse COMPONENT python)
  install(TARGETS labelfuse DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()

# So that the build folder is a package that Python can import.
file(GLOB_RECURSE modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS labelfuse/*.py)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
if(LABELFUSE_BUILD_TESTS)
  # As for the other tests: it compiles three times as fast, and the time goes to ONNX Runtime.
  foreach(part IN ITEMS labelfuse_python labelfuse_python_library labelfuse_python_messages)
    target_compile_options(${part} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)
  endforeach()
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/compile.cpp PROPERTIES COMPILE_OPTIONS "")
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  # The longest test, so it starts first.
  set_tests_properties(python PROPERTIES COST 100 ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};PATH=${PROJECT_BINARY_DIR}:$ENV{PATH}")
endif()
