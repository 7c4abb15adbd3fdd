add_library(labelfuse_c SHARED c.cpp $<TARGET_OBJECTS:labelfuse_compiled>)
add_library(labelfuse::c ALIAS labelfuse_c)
labelfuse_own_target(labelfuse_c)
target_compile_definitions(labelfuse_c PRIVATE LABELFUSE_VERSION_TEXT="${PROJECT_VERSION}"
  $<TARGET_PROPERTY:labelfuse_compiled,INTERFACE_COMPILE_DEFINITIONS>)
target_include_directories(labelfuse_c
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(labelfuse_c SYSTEM PRIVATE
  $<TARGET_PROPERTY:labelfuse::onnx_dependencies,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(labelfuse_c PROPERTIES EXPORT_NAME c SOVERSION 1 CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)

if(APPLE)
  target_link_options(labelfuse_c PRIVATE "LINKER:-exported_symbol,_labelfuse_*")
elseif(UNIX)
  target_link_options(labelfuse_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

# A copy of the messages must come from the schema of the installed ones, which not every package
# has. Messages for protobuf's lite runtime register no names, so they need no copy.
get_target_property(onnx_libraries labelfuse::onnx_dependencies INTERFACE_LINK_LIBRARIES)
list(GET onnx_libraries 0 onnx_messages)
get_target_property(onnx_includes ${onnx_messages} INTERFACE_INCLUDE_DIRECTORIES)
find_path(LABELFUSE_ONNX_HEADERS onnx-ml.pb.h HINTS ${onnx_includes} PATH_SUFFIXES onnx include/onnx)
find_program(LABELFUSE_PROTOC protoc HINTS ${onnx_includes}/../bin /usr/bin)
file(GLOB schemas ${LABELFUSE_ONNX_HEADERS}/onnx-ml.proto ${LABELFUSE_ONNX_HEADERS}/onnx.proto)
if(schemas AND LABELFUSE_PROTOC)
  file(STRINGS ${LABELFUSE_ONNX_HEADERS}/onnx-ml.pb.h needs_copy REGEX DescriptorTable LIMIT_COUNT 1)
endif()
if(NOT needs_copy)
  message(STATUS "liblabelfuse_c uses the installed library of ONNX's messages")
  target_link_libraries(labelfuse_c PRIVATE $<BUILD_INTERFACE:labelfuse::onnx>)
  return()
endif()

# The copy registers under its own name, but the macro gives its classes the installed ones' names.
# So the objects of labelfuse::compiled link with it, and are not compiled again.
labelfuse_generate_messages(${CMAKE_CURRENT_BINARY_DIR})
add_library(labelfuse_c_messages OBJECT ${CMAKE_CURRENT_BINARY_DIR}/labelfuse_onnx.pb.cc)
target_compile_definitions(labelfuse_c_messages PRIVATE labelfuse_onnx=onnx)
target_link_libraries(labelfuse_c_messages PUBLIC protobuf::libprotobuf labelfuse::core)
set_target_properties(labelfuse_c_messages PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
labelfuse_quick_to_build(labelfuse_c_messages)
target_link_libraries(labelfuse_c PRIVATE $<BUILD_INTERFACE:labelfuse_c_messages>)
