# The module's own copy of ONNX's messages, and the library compiled against it.
set(messages ${CMAKE_CURRENT_BINARY_DIR}/messages)
labelfuse_generate_messages(${messages})
file(CONFIGURE OUTPUT ${messages}/onnx/onnx_pb.h
     CONTENT "#pragma once\n#include <labelfuse_onnx.pb.h>\nnamespace onnx = labelfuse_onnx;\n")
add_library(labelfuse_python_messages STATIC ${messages}/labelfuse_onnx.pb.cc)
target_include_directories(labelfuse_python_messages SYSTEM PUBLIC ${messages})
target_link_libraries(labelfuse_python_messages PUBLIC protobuf::libprotobuf labelfuse::core)
set_target_properties(labelfuse_python_messages PROPERTIES
                      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
labelfuse_quick_to_build(labelfuse_python_messages)

# In a wheel, the command links this too.
labelfuse_add_library(labelfuse_python_library labelfuse_python_messages)
