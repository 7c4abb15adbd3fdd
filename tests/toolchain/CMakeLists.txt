if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  return()
endif()

function(labelfuse_expect_error mistake cause)
  string(TOLOWER ${mistake} name)
  add_test(NAME toolchain.${name} COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp
    -DMISTAKE=${mistake} "-DCAUSE=${cause}" -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake)
endfunction()
labelfuse_expect_error(REPEATED_KEY "a_key_is_repeated")
labelfuse_expect_error(MIDDLE_TYPE "key type is not the value type of the step before it")
labelfuse_expect_error(FUNCTION_TYPE "a step cannot be called with the value type")
labelfuse_expect_error(NO_TRAITS "has_key_traits")
labelfuse_expect_error(CODE_RANGE "the_codes_do_not_fit")
labelfuse_expect_error(DANGLING_RANGE "a view of a temporary string")
labelfuse_expect_error(DANGLING_FIELD "a view of a temporary string")
labelfuse_expect_error(FUTURE_FORMAT "a format that this release cannot read")
labelfuse_expect_error(EDITED_HEADER "header_was_edited")

set(first "")
set(second "")
foreach(entry RANGE 2047)
  string(APPEND first "{\"kept_${entry}\", \"fused_away_${entry}_middle\"},\n")
  string(APPEND second "{\"fused_away_${entry}_middle\", ${entry}},\n")
endforeach()
file(CONFIGURE OUTPUT written_tables.hpp @ONLY CONTENT [[
inline constexpr auto first_table =
    labelfuse::make_static_encoder<std::string_view, std::string_view>({@first@}, "none");
inline constexpr auto second_table = labelfuse::make_static_encoder<std::string_view, int>({@second@}, -1);
]])

# mistakes.cpp is here to show that it compiles when it makes none.
add_executable(bare bare.cpp mistakes.cpp)
target_include_directories(bare PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bare PRIVATE labelfuse::core)
target_compile_options(bare PRIVATE -fno-exceptions -fno-rtti -fno-sanitize=all -g0 -O2)
target_link_options(bare PRIVATE -fno-sanitize=all)
labelfuse_own_target(bare)
add_test(NAME toolchain.bare COMMAND bare kept_2047)
add_test(NAME toolchain.fused_away COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:bare>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/fused_away.cmake)

add_executable(no_allocation no_allocation.cpp)
target_link_libraries(no_allocation PRIVATE labelfuse::core)
target_compile_options(no_allocation PRIVATE -fno-sanitize=all -g0)
target_link_options(no_allocation PRIVATE -fno-sanitize=all)
labelfuse_own_target(no_allocation)
add_test(NAME toolchain.no_allocation COMMAND no_allocation)

# The half with the usual flags takes the optimiser from the library, which has them too.
add_library(other_flags OBJECT mixed_flags.cpp)
target_compile_options(other_flags PRIVATE -DOTHER_FLAGS -fno-exceptions -ffast-math)
target_link_libraries(other_flags PRIVATE labelfuse::core $<TARGET_NAME_IF_EXISTS:labelfuse::onnx>)
add_executable(mixed_flags $<TARGET_OBJECTS:other_flags> mixed_flags.cpp)
target_link_libraries(mixed_flags PRIVATE labelfuse::core $<TARGET_NAME_IF_EXISTS:labelfuse::compiled>)
foreach(half IN ITEMS other_flags mixed_flags)
  target_compile_definitions(${half} PRIVATE $<$<BOOL:${LABELFUSE_WITH_ONNX}>:WITH_ONNX>)
  labelfuse_own_target(${half})
endforeach()
add_test(NAME toolchain.mixed_flags COMMAND mixed_flags)
if(LABELFUSE_WITH_ONNX)
  add_test(NAME toolchain.fast_math_predictor
    COMMAND sh -c "\"$0\" compile 2>&1 | grep 'fast-math would change'" $<TARGET_FILE:mixed_flags>)
endif()

# Only GCC compares types between files, and only under -flto.
add_library(other_types OBJECT mixed_types.cpp)
target_compile_options(other_types PRIVATE -DOTHER_FLAGS -fno-exceptions -ffast-math)
add_executable(mixed_types $<TARGET_OBJECTS:other_types> mixed_types.cpp)
foreach(half IN ITEMS other_types mixed_types)
  target_link_libraries(${half} PRIVATE labelfuse::core)
  target_compile_options(${half} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-flto>)
  labelfuse_own_target(${half})
endforeach()
target_link_options(mixed_types PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-flto=1;-O0;-Werror=odr;-Werror=lto-type-mismatch>")
add_test(NAME toolchain.mixed_types COMMAND mixed_types)

add_executable(write_embeddings embeddings.cpp)
target_compile_definitions(write_embeddings PRIVATE WRITE)
add_custom_command(OUTPUT grids.hpp vectors.hpp COMMAND write_embeddings DEPENDS write_embeddings)
add_executable(embeddings embeddings.cpp grids.hpp vectors.hpp)
target_include_directories(embeddings PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
foreach(program IN ITEMS write_embeddings embeddings)
  target_link_libraries(${program} PRIVATE labelfuse::core)
  labelfuse_own_target(${program})
endforeach()
add_test(NAME toolchain.embeddings COMMAND embeddings)
