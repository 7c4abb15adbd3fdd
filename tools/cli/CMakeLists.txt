find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_path(LIBCSV_INCLUDE_DIR csv.h REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)

# A library of its own, so that the tests and the fuzzer can call it.
set(table_sources csv.cpp csv_layout.cpp log_reader.cpp table_reader.cpp text_file.cpp)
add_library(labelfuse_tables STATIC ${table_sources})
target_include_directories(labelfuse_tables PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(labelfuse_tables SYSTEM PRIVATE ${LIBCSV_INCLUDE_DIR})
target_link_libraries(labelfuse_tables PUBLIC labelfuse::core PRIVATE Iconv::Iconv ${LIBCSV_LIBRARY})
labelfuse_own_target(labelfuse_tables)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${table_sources})
add_executable(labelfuse ${sources})
add_executable(labelfuse::labelfuse ALIAS labelfuse)
target_compile_definitions(labelfuse PRIVATE LABELFUSE_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(labelfuse PRIVATE labelfuse_tables CLI11::CLI11 nlohmann_json::nlohmann_json
  $<IF:$<BOOL:${SKBUILD}>,labelfuse_python_library,labelfuse::compiled>)
set_target_properties(labelfuse PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH_USE_LINK_PATH ON)
labelfuse_own_target(labelfuse)
labelfuse_quick_to_build(labelfuse)
