set(LABELFUSE_ONNXRUNTIME "$ENV{LABELFUSE_ONNXRUNTIME}" CACHE PATH
    "The prefix of ONNX Runtime, which is the tests' oracle and the benchmarks' peer")

add_library(labelfuse_support STATIC runtime.cpp sample_inputs.cpp)
target_include_directories(labelfuse_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(labelfuse_support PUBLIC labelfuse::onnx)
labelfuse_own_target(labelfuse_support)

set(headers ${LABELFUSE_ONNXRUNTIME}/include/onnxruntime/core/session)
if(LABELFUSE_ONNXRUNTIME AND EXISTS ${headers})
  target_include_directories(labelfuse_support SYSTEM PRIVATE ${headers})
  target_compile_definitions(labelfuse_support PUBLIC LABELFUSE_HAVE_RUNTIME)
  target_link_directories(labelfuse_support PUBLIC ${LABELFUSE_ONNXRUNTIME}/lib)
  target_link_libraries(labelfuse_support PUBLIC onnxruntime)
  set(labelfuse_have_runtime ON PARENT_SCOPE)
elseif(DEFINED ENV{CI})
  message(FATAL_ERROR "In CI, LABELFUSE_ONNXRUNTIME must name ONNX Runtime's prefix.")
endif()
