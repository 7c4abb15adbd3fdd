find_package(doctest CONFIG REQUIRED)
add_library(labelfuse_test_main OBJECT main.cpp)
target_link_libraries(labelfuse_test_main PUBLIC doctest::doctest labelfuse::core)
target_include_directories(labelfuse_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
labelfuse_own_target(labelfuse_test_main)

function(labelfuse_test_program name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE labelfuse_test_main)
  labelfuse_own_target(${name}_tests)
endfunction()

set(core_sources core/builders_test.cpp core/compose_test.cpp core/dynamic_test.cpp core/encoder_test.cpp
  core/shortcut_test.cpp core/stored_test.cpp core/traps_test.cpp)
labelfuse_test_program(core ${core_sources})
add_test(NAME core COMMAND core_tests)

# Unoptimised from here on: it compiles three times as fast, and the time goes to ONNX Runtime.
add_compile_options($<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)

labelfuse_test_program(portable ${core_sources})
target_compile_definitions(portable_tests PRIVATE LABELFUSE_PORTABLE)
add_test(NAME core.portable COMMAND portable_tests)

add_subdirectory(threads)
add_subdirectory(toolchain)
add_subdirectory(packaging)
if(NOT LABELFUSE_WITH_ONNX)
  return()
endif()

add_executable(write_kernel_tables codegen/write_kernel_tables.cpp)
target_link_libraries(write_kernel_tables PRIVATE labelfuse_support)
labelfuse_own_target(write_kernel_tables)
set(tables ${CMAKE_CURRENT_BINARY_DIR}/kernel_tables)
add_custom_command(OUTPUT ${tables}/kernel_tables.hpp COMMAND write_kernel_tables ${tables} DEPENDS write_kernel_tables)

add_custom_target(kernel_tables DEPENDS ${tables}/kernel_tables.hpp)
add_subdirectory(manual)
add_subdirectory(mlnet)

add_executable(release1_names release1/names.cpp)
target_link_libraries(release1_names PRIVATE labelfuse::onnx)
labelfuse_own_target(release1_names)
add_test(NAME release1.names COMMAND release1_names ${PROJECT_SOURCE_DIR}/examples/models/demo.onnx release1.onnx)

labelfuse_test_program(onnx
  codegen/kernels_test.cpp
  graph/check_test.cpp graph/corpus_test.cpp graph/optimize_test.cpp graph/outputs_test.cpp
  graph/promise_test.cpp graph/random_test.cpp graph/rows_test.cpp graph/rules_test.cpp
  proto/model_file_test.cpp proto/node_test.cpp proto/skeleton_test.cpp)
add_dependencies(onnx_tests kernel_tables)
target_include_directories(onnx_tests PRIVATE ${tables})
target_link_libraries(onnx_tests PRIVATE labelfuse_support)
target_compile_definitions(onnx_tests PRIVATE LABELFUSE_KERNEL_TABLES="${tables}"
  LABELFUSE_DEMO_MODEL="${PROJECT_SOURCE_DIR}/examples/models/demo.onnx")
set(groups codegen proto check corpus optimize outputs promise random rows rules)

if(LABELFUSE_BUILD_CLI)
  find_package(nlohmann_json CONFIG REQUIRED)
  target_sources(onnx_tests PRIVATE cli/commands_test.cpp cli/files_test.cpp cli/table_reader_test.cpp
    cli/tables_test.cpp
    release1/commands_test.cpp)
  target_link_libraries(onnx_tests PRIVATE labelfuse_tables nlohmann_json::nlohmann_json)
  target_compile_definitions(onnx_tests PRIVATE LABELFUSE_COMMAND="$<TARGET_FILE:labelfuse>"
    LABELFUSE_COMPILE="${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include")
  add_dependencies(onnx_tests labelfuse)
  list(APPEND groups cli release1)
  add_subdirectory(fuzz)
endif()

foreach(group IN LISTS groups)
  add_test(NAME ${group} COMMAND onnx_tests --source-file=*tests/${group}/*,*tests/graph/${group}_test.cpp)
  set_tests_properties(${group} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
if(NOT labelfuse_have_runtime)
  add_test(NAME comparisons_in_onnxruntime COMMAND ${CMAKE_COMMAND} -E echo "ONNX Runtime was not found")
  set_tests_properties(comparisons_in_onnxruntime PROPERTIES SKIP_REGULAR_EXPRESSION "not found")
endif()
