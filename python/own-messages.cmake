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
labelfuse_quick_to_build(labelfuse_python_messages)

# In a wheel, the command links this too.
labelfuse_add_library(labelfuse_python_library labelfuse_python_messages)
