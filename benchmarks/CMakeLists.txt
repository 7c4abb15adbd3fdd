if(NOT LABELFUSE_BUILD_CLI)
  message(FATAL_ERROR "The benchmarks need LABELFUSE_WITH_ONNX and LABELFUSE_BUILD_CLI.")
endif()
find_package(absl CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_command(OUTPUT static_tables.hpp DEPENDS static_tables.py VERBATIM
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/static_tables.py ${CMAKE_CURRENT_BINARY_DIR})

add_executable(labelfuse_benchmarks
  main.cpp models.cpp pipelines.cpp static_lookup.cpp static_tables.hpp tables.cpp)
add_dependencies(labelfuse_benchmarks labelfuse)
target_include_directories(labelfuse_benchmarks SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(labelfuse_benchmarks PRIVATE
  labelfuse_support absl::flat_hash_map benchmark::benchmark Boost::headers ${CMAKE_DL_LIBS})
target_compile_definitions(labelfuse_benchmarks PRIVATE
  LABELFUSE_COMMAND="$<TARGET_FILE:labelfuse>" LABELFUSE_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}"
  LABELFUSE_COMPILE="${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include")
labelfuse_own_target(labelfuse_benchmarks)
# In one large file the compiler runs out of budget for inlining, which would slow the peers.
set_target_properties(labelfuse_benchmarks PROPERTIES UNITY_BUILD OFF)

# The smallest programs that load a model and answer a row, for their start-up and their size.
if(TARGET labelfuse_runtime)
  foreach(way onnxruntime predictor)
    add_executable(first_answer_${way} first_answer_${way}.cpp)
    target_compile_features(first_answer_${way} PRIVATE cxx_std_20)
    labelfuse_own_target(first_answer_${way})
    add_dependencies(labelfuse_benchmarks first_answer_${way})
  endforeach()
  target_link_libraries(first_answer_onnxruntime PRIVATE labelfuse_runtime)
  target_link_libraries(first_answer_predictor PRIVATE labelfuse::compiled)
endif()
