# labelfuse_generate_header(<target> MODEL <file> NAME <identifier>
#                           [NODE <name> | DETACH <file> | COMPILE | COMPILE_FOR_C] [HEADER <file>])
#
# Lets <target> include "<identifier>.hpp", or HEADER, which holds one encoder of the model as a
# constexpr object. The header is written again whenever the model changes.
# With DETACH it holds all the lookups on string inputs, in the namespace <identifier>, and the rest
# of the model, which takes their values, is written to <file>, relative to the build folder.
# With COMPILE it holds the whole model, as the function <identifier>::predict.
# With COMPILE_FOR_C it is "<identifier>.h", which declares <identifier>_predict in C99, and the
# source file that defines it is added to <target>.
# Set LABELFUSE_EXECUTABLE to choose the command, as a cross build must.
function(labelfuse_generate_header target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COMPILE;COMPILE_FOR_C" "MODEL;NAME;NODE;HEADER;DETACH" "")
  if(NOT DEFINED arg_MODEL OR NOT DEFINED arg_NAME OR DEFINED arg_UNPARSED_ARGUMENTS OR
     (DEFINED arg_NODE AND DEFINED arg_DETACH) OR
     ((arg_COMPILE OR arg_COMPILE_FOR_C) AND (DEFINED arg_NODE OR DEFINED arg_DETACH)))
    message(FATAL_ERROR "usage: labelfuse_generate_header(<target> MODEL <file> NAME <identifier> "
                        "[NODE <name> | DETACH <file> | COMPILE | COMPILE_FOR_C] [HEADER <file>])")
  endif()
  if(LABELFUSE_EXECUTABLE)
    set(generator "${LABELFUSE_EXECUTABLE}")
  elseif(TARGET labelfuse::labelfuse)
    set(generator labelfuse::labelfuse)
  else()
    message(FATAL_ERROR "labelfuse_generate_header needs the labelfuse command. Set "
                        "LABELFUSE_BUILD_CLI=ON, or LABELFUSE_EXECUTABLE to its path.")
  endif()
  if(NOT DEFINED arg_HEADER AND arg_COMPILE_FOR_C)
    set(arg_HEADER "${arg_NAME}.h")
  elseif(NOT DEFINED arg_HEADER)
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
  set(written "${header}")
  set(folders "${header_folder}")
  set(arguments codegen "${model}" -o "${header}" ${node_option})
  if(DEFINED arg_DETACH)
    get_filename_component(rest "${arg_DETACH}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    get_filename_component(rest_folder "${rest}" DIRECTORY)
    list(APPEND written "${rest}")
    list(APPEND folders "${rest_folder}")
    set(arguments detach "${model}" -o "${rest}" --header "${header}")
  elseif(arg_COMPILE_FOR_C)
    list(APPEND written "${header}.cpp")
    set(arguments compile "${model}" -o "${header}.cpp" --c-header "${header}")
    target_sources(${target} PRIVATE "${header}.cpp")
  elseif(arg_COMPILE)
    set(arguments compile "${model}" -o "${header}")
  endif()
  add_custom_command(
    OUTPUT ${written}
    COMMAND "${CMAKE_COMMAND}" -E make_directory ${folders}
    COMMAND "${generator}" ${arguments} --name "${arg_NAME}"
    DEPENDS "${model}" "${generator}"
    VERBATIM)
  target_sources(${target} PRIVATE "${header}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
