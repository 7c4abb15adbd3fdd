# A program of its own, so that ThreadSanitizer needs neither ONNX Runtime nor the other tests.
labelfuse_test_program(threads tables_test.cpp)
if(LABELFUSE_WITH_ONNX)
  target_sources(threads_tests PRIVATE models_test.cpp)
  target_link_libraries(threads_tests PRIVATE labelfuse::compiled)
endif()
add_test(NAME threads COMMAND threads_tests)
