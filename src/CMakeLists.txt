# The library that is compiled once, against the ONNX messages of the target `messages`.
function(labelfuse_add_library name messages)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_compile_definitions(${name} PUBLIC LABELFUSE_COMPILED)
  target_link_libraries(${name} PUBLIC ${messages})
  labelfuse_own_target(${name})
  labelfuse_quick_to_build(${name})
  # The predictor's kernels are in this file, so it is optimised in full.
  set_source_files_properties(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compile.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-O2>")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden)
endfunction()

labelfuse_add_library(labelfuse_compiled labelfuse::onnx)
add_library(labelfuse::compiled ALIAS labelfuse_compiled)
set_target_properties(labelfuse_compiled PROPERTIES EXPORT_NAME compiled)
# Only those who link it wait for it.
if(NOT PROJECT_IS_TOP_LEVEL OR SKBUILD)
  set_target_properties(labelfuse_compiled PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
