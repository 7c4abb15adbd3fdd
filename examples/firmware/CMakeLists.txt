# A project of its own. From the repository's root:
#   cmake -S examples/firmware -B build/firmware --toolchain cortex-m4.cmake
#   cmake --build build/firmware
cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C CXX)
set(CMAKE_C_STANDARD 99)

set(LABELFUSE_WITH_ONNX OFF)
add_subdirectory(../.. labelfuse)

# A program defines `int run()`, which returns 0 for success.
function(add_firmware name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE labelfuse::core)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wconversion -Wshadow)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL arm)
    target_sources(${name} PRIVATE start_cortex_m4.cpp)
    target_link_options(${name} PRIVATE -T${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4.ld)
  else()
    target_sources(${name} PRIVATE start_hosted.cpp)
  endif()
endfunction()

add_firmware(thermostat thermostat.cpp)

# A cross build cannot run a command that it builds, so this needs one for the host.
if(LABELFUSE_EXECUTABLE)
  add_firmware(pump pump.cpp)
  labelfuse_generate_header(pump MODEL ../models/pump.onnx NAME pump COMPILE)
  add_firmware(pump_from_c pump_from_c.c)
  labelfuse_generate_header(pump_from_c MODEL ../models/pump.onnx NAME pump COMPILE_FOR_C)
else()
  message(STATUS "Set LABELFUSE_EXECUTABLE to the labelfuse command to build the compiled model too")
endif()
