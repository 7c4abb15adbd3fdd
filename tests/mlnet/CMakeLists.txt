find_program(LABELFUSE_DOTNET dotnet)
if(NOT LABELFUSE_DOTNET)
  add_test(NAME mlnet COMMAND ${CMAKE_COMMAND} -E echo "dotnet was not found")
  set_tests_properties(mlnet PROPERTIES SKIP_REGULAR_EXPRESSION "not found")
  return()
endif()

add_executable(write_mlnet_models write_models.cpp)
labelfuse_link_first(write_mlnet_models labelfuse_compiled labelfuse_support)
labelfuse_own_target(write_mlnet_models)

if(LABELFUSE_BUILD_C)
  set(c_library $<TARGET_FILE:labelfuse_c>)
endif()
set(here ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME mlnet.models COMMAND write_mlnet_models ${here}/models)
add_test(NAME mlnet.build COMMAND ${LABELFUSE_DOTNET} build ${CMAKE_CURRENT_SOURCE_DIR} --nologo
         --disable-build-servers --artifacts-path ${here}/dotnet)
add_test(NAME mlnet COMMAND ${LABELFUSE_DOTNET} ${here}/dotnet/bin/MlNetTests/debug/MlNetTests.dll
         $<TARGET_FILE:labelfuse> ${here}/models ${c_library})
set_tests_properties(mlnet.models mlnet.build PROPERTIES FIXTURES_SETUP mlnet
                     ENVIRONMENT DOTNET_CLI_TELEMETRY_OPTOUT=1)
set_tests_properties(mlnet PROPERTIES FIXTURES_REQUIRED mlnet)
set_tests_properties(mlnet.models mlnet.build mlnet PROPERTIES COST 50)
