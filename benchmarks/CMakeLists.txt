if(NOT LABELFUSE_BUILD_CLI)
  message(FATAL_ERROR "The benchmarks need LABELFUSE_WITH_ONNX and LABELFUSE_BUILD_CLI.")
endif()
find_package(absl CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_command(OUTPUT static_tables.hpp DEPENDS static_tables.py VERBATIM
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/static_tables.py ${CMAKE_CURRENT_BINARY_DIR})

add_executable(labelfuse_benchmarks main.cpp models.cpp static_lookup.cpp static_tables.hpp tables.cpp)
add_dependencies(labelfuse_benchmarks labelfuse)
target_include_directories(labelfuse_benchmarks SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(labelfuse_benchmarks PRIVATE
  labelfuse_support absl::flat_hash_map benchmark::benchmark Boost::headers)
target_compile_definitions(labelfuse_benchmarks PRIVATE
  LABELFUSE_COMMAND="$<TARGET_FILE:labelfuse>" LABELFUSE_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
labelfuse_own_target(labelfuse_benchmarks)
# In one large file the compiler runs out of budget for inlining, which would slow the peers.
set_target_properties(labelfuse_benchmarks PROPERTIES UNITY_BUILD OFF)
