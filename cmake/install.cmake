include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/labelfuse)

# One export for each part, so that the core loads without the others' dependencies.
function(labelfuse_install part target)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT labelfuse-${part}-targets ${ARGN})
    install(EXPORT labelfuse-${part}-targets NAMESPACE labelfuse:: DESTINATION ${package_folder})
  endif()
endfunction()
labelfuse_install(core labelfuse_core)
labelfuse_install(onnx labelfuse_onnx)
if(NOT SKBUILD)
  # The headers can be installed without building anything.
  labelfuse_install(compiled labelfuse_compiled OPTIONAL)
endif()
labelfuse_install(cli labelfuse)
labelfuse_install(c labelfuse_c OPTIONAL)
if(TARGET labelfuse_c)
  # Its paths start from the file itself, so the archive works wherever it is unpacked.
  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/labelfuse_c.pc.in labelfuse_c.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/labelfuse_c.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

configure_package_config_file(cmake/labelfuse-config.cmake.in labelfuse-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(labelfuse-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/labelfuse-config.cmake
              ${PROJECT_BINARY_DIR}/labelfuse-config-version.cmake
              cmake/labelfuse-codegen.cmake cmake/labelfuse-find-onnx.cmake
        DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
include(CPack)
