include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Everything finds the rest from its own place, so an installed tree can be moved.
file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Each library has its own export file, so that a user of the core needs nothing that the models do.
function(shoal_install_library target package)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT ${package}-targets)
  install(EXPORT ${package}-targets NAMESPACE shoal:: DESTINATION ${package_dir})
  configure_file(cmake/${package}.pc.in package/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${package}.pc DESTINATION ${pkgconfig_dir})
endfunction()

shoal_install_library(shoal shoal)
install(DIRECTORY include/shoal TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(SHOAL_MODELS)
  shoal_install_library(shoal_models shoal-models)
  set_target_properties(shoal_cli PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
  install(TARGETS shoal_cli)
  install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/shoal OPTIONAL
          PATTERN CMakeLists.txt EXCLUDE PATTERN output EXCLUDE)
endif()

configure_file(cmake/shoal-config.cmake.in package/shoal-config.cmake @ONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/shoal-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/shoal-config.cmake ${PROJECT_BINARY_DIR}/package/shoal-config-version.cmake
        DESTINATION ${package_dir})
