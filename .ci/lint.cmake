# clang-tidy spends its time in the headers, so it gets all our source files as three: the
# library, the tests and the programs. They are never linked.
function(lint_together name)
  file(GLOB_RECURSE sources ${ARGN})
  list(FILTER sources EXCLUDE REGEX "examples/firmware/")  # .ci/run lints those for their own processors
  if(name STREQUAL lint_tests)
    list(FILTER sources EXCLUDE REGEX "/bare.cpp$")  # another test replaces operator new too
  endif()
  set(text "")
  if(name STREQUAL lint_library)
    set(text "#undef LABELFUSE_COMPILED\n")  # in its header-only form
  endif()
  foreach(source IN LISTS sources)
    file(STRINGS ${source} entry REGEX "int (main|LLVMFuzzerTestOneInput)\\(")
    if(entry MATCHES "int ([A-Za-z]+)")
      string(MD5 unique ${source})
      string(APPEND text
        "#define ${CMAKE_MATCH_1} entry_${unique}\n#include \"${source}\"\n#undef ${CMAKE_MATCH_1}\n")
    else()
      string(APPEND text "#include \"${source}\"\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@text@" @ONLY)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/${name}.cpp)
  foreach(program IN ITEMS labelfuse labelfuse_benchmarks labelfuse_support onnx_tests bare generated_header
                           compiled_model detached_tables embeddings)
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${program},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${program},COMPILE_DEFINITIONS>)
  endforeach()
  target_include_directories(${name} SYSTEM PRIVATE $<TARGET_PROPERTY:nanobind-static,INTERFACE_INCLUDE_DIRECTORIES>)
  # A renamed main may still end without a return.
  target_compile_options(${name} PRIVATE -Wno-return-type)
  target_link_libraries(${name} PRIVATE labelfuse::compiled)
endfunction()

cmake_language(DEFER CALL lint_together lint_library src/*.cpp)
cmake_language(DEFER CALL lint_together lint_tests tests/*.cpp tests/manual/given.hpp)
cmake_language(DEFER CALL lint_together lint_programs tests/toolchain/bare.cpp tools/*.cpp examples/*.cpp benchmarks/*.cpp python/*.cpp)
