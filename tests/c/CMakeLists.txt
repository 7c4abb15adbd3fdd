# This process has three copies of ONNX's messages: the library's, the system's and ONNX Runtime's.
labelfuse_test_program(c c_test.cpp)
target_link_libraries(c_tests PRIVATE labelfuse::c labelfuse_support)
add_test(NAME packaging.c_library COMMAND c_tests)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME packaging.c_library.symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh $<TARGET_FILE:labelfuse_c>
           ${PROJECT_SOURCE_DIR}/include/labelfuse/c.h)
endif()
