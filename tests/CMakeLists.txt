find_package(doctest CONFIG REQUIRED)
add_library(labelfuse_test_main OBJECT main.cpp)
target_link_libraries(labelfuse_test_main PUBLIC doctest::doctest labelfuse::core)
target_include_directories(labelfuse_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# An assertion is one call, which compiles sooner. An exception in it fails the whole test case.
target_compile_definitions(labelfuse_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
labelfuse_own_target(labelfuse_test_main)

function(labelfuse_test_program name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE labelfuse_test_main)
  labelfuse_own_target(${name}_tests)
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS core/*_test.cpp)
labelfuse_test_program(core ${core_sources})
add_test(NAME core COMMAND core_tests)

# Unoptimised from here on: it compiles three times as fast, and the time goes to ONNX Runtime.
add_compile_options($<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)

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
add_subdirectory(mlnet)

# The names of each release. The first also shows that the headers need no library.
file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} release*/names.cpp)
list(TRANSFORM releases REPLACE /.* "")
foreach(release IN LISTS releases)
  add_executable(${release}_names ${release}/names.cpp)
  target_link_libraries(${release}_names PRIVATE $<IF:$<STREQUAL:${release},release1>,labelfuse::onnx,labelfuse::compiled>)
  labelfuse_own_target(${release}_names)
  add_test(NAME ${release}.names COMMAND ${release}_names ${PROJECT_SOURCE_DIR}/examples/models/demo.onnx ${release}.onnx)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS codegen/*_test.cpp graph/*_test.cpp proto/*_test.cpp)
labelfuse_test_program(onnx ${sources})
add_dependencies(onnx_tests kernel_tables)
target_include_directories(onnx_tests PRIVATE ${tables})
labelfuse_link_first(onnx_tests labelfuse_compiled labelfuse_support)
target_compile_definitions(onnx_tests PRIVATE LABELFUSE_KERNEL_TABLES="${tables}"
  LABELFUSE_DEMO_MODEL="${PROJECT_SOURCE_DIR}/examples/models/demo.onnx")
file(GLOB groups RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/graph graph/*_test.cpp)
list(TRANSFORM groups REPLACE _test.cpp "")
list(APPEND groups codegen proto)

if(LABELFUSE_BUILD_CLI)
  find_package(nlohmann_json CONFIG REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS cli/*_test.cpp release*/*_test.cpp)
  target_sources(onnx_tests PRIVATE ${sources})
  target_link_libraries(onnx_tests PRIVATE labelfuse_tables nlohmann_json::nlohmann_json)
  target_compile_definitions(onnx_tests PRIVATE LABELFUSE_COMMAND="$<TARGET_FILE:labelfuse>"
    LABELFUSE_COMPILE="${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include")
  add_library(failing_disk MODULE cli/failing_disk.cpp)
  target_compile_features(failing_disk PRIVATE cxx_std_20)
  target_compile_options(failing_disk PRIVATE -fno-sanitize=all)
  target_link_options(failing_disk PRIVATE -fno-sanitize=all)
  target_link_libraries(failing_disk PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(onnx_tests PRIVATE LABELFUSE_FAILING_DISK="$<TARGET_FILE:failing_disk>")
  add_dependencies(onnx_tests labelfuse failing_disk)
  list(APPEND groups cli ${releases})
  add_subdirectory(fuzz)
  add_subdirectory(manual)
endif()

# The same compiled tests with another ONNX Runtime, whose symbols and C++ header differ.
if(LABELFUSE_OLDEST_ONNXRUNTIME)
  add_executable(oldest_runtime_tests EXCLUDE_FROM_ALL support/runtime.cpp support/sample_inputs.cpp)
  labelfuse_link_first(oldest_runtime_tests labelfuse_compiled)
  target_sources(oldest_runtime_tests PRIVATE $<TARGET_OBJECTS:onnx_tests>)
  target_compile_definitions(oldest_runtime_tests PRIVATE LABELFUSE_HAVE_RUNTIME)
  target_include_directories(oldest_runtime_tests SYSTEM PRIVATE
    ${LABELFUSE_OLDEST_ONNXRUNTIME}/include/onnxruntime/core/session)
  target_link_directories(oldest_runtime_tests PRIVATE ${LABELFUSE_OLDEST_ONNXRUNTIME}/lib)
  target_link_libraries(oldest_runtime_tests PRIVATE
    labelfuse_test_main $<TARGET_NAME_IF_EXISTS:labelfuse_tables> onnxruntime)
  labelfuse_own_target(oldest_runtime_tests)
endif()

foreach(group IN LISTS groups)
  add_test(NAME ${group} COMMAND onnx_tests --source-file=*tests/${group}/*,*tests/graph/${group}_test.cpp)
  set_tests_properties(${group} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 ")
  # Long tests start first, so that none is left to run alone.
  if(group MATCHES "^(cli|compile|corpus|random)")
    set_tests_properties(${group} PROPERTIES COST 50)
  endif()
endforeach()
if(NOT labelfuse_have_runtime)
  add_test(NAME comparisons_in_onnxruntime COMMAND ${CMAKE_COMMAND} -E echo "ONNX Runtime was not found")
  set_tests_properties(comparisons_in_onnxruntime PROPERTIES SKIP_REGULAR_EXPRESSION "not found")
endif()
