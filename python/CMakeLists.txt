find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Without messages of its own the module can share labelfuse::compiled, which saves compiling that
# again. It is safe only in a Python whose packages load another protobuf library, as the tests' do.
option(LABELFUSE_PYTHON_OWN_MESSAGES "Give the Python module its own copy of ONNX's messages" ON)
mark_as_advanced(LABELFUSE_PYTHON_OWN_MESSAGES)
set(library labelfuse_compiled)
if(LABELFUSE_PYTHON_OWN_MESSAGES)
  include(own-messages.cmake)
  set(library labelfuse_python_library)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(labelfuse_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
# `verify` reads CSV files as the command does.
if(NOT TARGET labelfuse_tables)
  add_subdirectory(../tools/cli cli EXCLUDE_FROM_ALL)
endif()
set_target_properties(labelfuse_tables PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(labelfuse_python PRIVATE ${library} labelfuse_tables)
target_compile_definitions(labelfuse_python PRIVATE LABELFUSE_VERSION_TEXT="${PROJECT_VERSION}")
labelfuse_own_target(labelfuse_python)
# Not the module itself, which holds the loops over columns.
labelfuse_quick_to_build(nanobind-static)
set_target_properties(labelfuse_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/labelfuse)

if(SKBUILD)
  install(TARGETS labelfuse_python DESTINATION labelfuse COMPONENT python)
  install(TARGETS labelfuse DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION labelfuse COMPONENT python)
  return()
endif()

# So that the build folder is a package that Python can import.
file(GLOB_RECURSE modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS labelfuse/*.py)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/labelfuse/include SYMBOLIC)
if(LABELFUSE_BUILD_TESTS)
  # As for the other tests: it compiles three times as fast, and the time goes to ONNX Runtime.
  foreach(part IN ITEMS labelfuse_python nanobind-static)
    target_compile_options(${part} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)
  endforeach()
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  labelfuse_link_first(labelfuse_python ${library})
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  # The longest test, so it starts first.
  set_tests_properties(python PROPERTIES COST 100 ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};PATH=${PROJECT_BINARY_DIR}:$ENV{PATH}")
endif()
