# The settings of this project's own programs. None of them reaches a user's targets.
function(labelfuse_own_target target)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
  endif()
  # g++ would spend a tenth of its time collecting its own garbage.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
  # Parsing the headers is most of a file's compile time, so each target is compiled as one.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
endfunction()

# The work on models waits for memory and the kernel. At -O1 it runs within about 5% of -O2, and
# compiles in three quarters of the time.
function(labelfuse_quick_to_build)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-O1>)
  endforeach()
endfunction()

# Of an inline function, the linker keeps the first copy that it meets. With these libraries' objects
# ahead of its own, an unoptimised test runs their optimised copies, and is several times as fast.
function(labelfuse_link_first target)
  foreach(library IN LISTS ARGN)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${library}>)
  endforeach()
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()
