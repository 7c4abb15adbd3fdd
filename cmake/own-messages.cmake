# Protobuf aborts a process in which two copies of a message register under one name, and ONNX and
# its runtime bring their own. So what others load into their processes has the messages under
# another name. This writes them as labelfuse_onnx.pb.cc and labelfuse_onnx.pb.h in `folder`.
function(labelfuse_generate_messages folder)
  get_target_property(onnx_libraries labelfuse::onnx_dependencies INTERFACE_LINK_LIBRARIES)
  list(GET onnx_libraries 0 onnx_messages)
  get_target_property(onnx_includes ${onnx_messages} INTERFACE_INCLUDE_DIRECTORIES)
  find_file(LABELFUSE_ONNX_SCHEMA NAMES onnx/onnx-ml.proto onnx/onnx.proto HINTS ${onnx_includes} PATH_SUFFIXES include REQUIRED)
  file(READ ${LABELFUSE_ONNX_SCHEMA} schema)
  string(REPLACE "package onnx;" "package labelfuse_onnx;" schema "${schema}")
  string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
  file(CONFIGURE OUTPUT ${folder}/labelfuse_onnx.proto CONTENT "@schema@" @ONLY)
  find_program(LABELFUSE_PROTOC protoc HINTS ${onnx_includes}/../bin /usr/bin REQUIRED)
  add_custom_command(OUTPUT ${folder}/labelfuse_onnx.pb.cc ${folder}/labelfuse_onnx.pb.h
                     COMMAND ${LABELFUSE_PROTOC} --cpp_out=. labelfuse_onnx.proto
                     WORKING_DIRECTORY ${folder} DEPENDS ${folder}/labelfuse_onnx.proto)
endfunction()
