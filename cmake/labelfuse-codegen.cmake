# labelfuse_generate_header(<target> MODEL <file> NAME <identifier> [NODE <name>] [HEADER <file>])
#
# Lets <target> include "<identifier>.hpp", or HEADER, which holds one encoder of the model as a
# constexpr object. The header is written again whenever the model changes.
# Set LABELFUSE_EXECUTABLE to choose the command, as a cross build must.
function(labelfuse_generate_header target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;NAME;NODE;HEADER" "")
  if(NOT DEFINED arg_MODEL OR NOT DEFINED arg_NAME OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: labelfuse_generate_header(<target> MODEL <file> NAME <identifier> "
                        "[NODE <name>] [HEADER <file>])")
  endif()
  if(LABELFUSE_EXECUTABLE)
    set(generator "${LABELFUSE_EXECUTABLE}")
  elseif(TARGET labelfuse::labelfuse)
    set(generator labelfuse::labelfuse)
  else()
    message(FATAL_ERROR "labelfuse_generate_header needs the labelfuse command. Set "
                        "LABELFUSE_BUILD_CLI=ON, or LABELFUSE_EXECUTABLE to its path.")
  endif()
  if(NOT DEFINED arg_HEADER)
    set(arg_HEADER "${arg_NAME}.hpp")
  endif()
  set(node_option "")
  if(DEFINED arg_NODE)
    set(node_option "--node=${arg_NODE}")
  endif()
  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_labelfuse")
  get_filename_component(header "${arg_HEADER}" ABSOLUTE BASE_DIR "${folder}")
  get_filename_component(header_folder "${header}" DIRECTORY)
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${header_folder}"
    COMMAND "${generator}" codegen "${model}" -o "${header}" --name "${arg_NAME}" ${node_option}
    DEPENDS "${model}" "${generator}"
    VERBATIM)
  target_sources(${target} PRIVATE "${header}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
