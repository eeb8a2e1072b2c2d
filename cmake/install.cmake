# The installed tree. Everything in it finds everything else by a relative path, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/stressmin")

install(TARGETS stressmin stressmin_runtime stressmin_main EXPORT stressmin-targets)
install(TARGETS stressmin-cc stressmin-cxx)
install(DIRECTORY include/stressmin TYPE INCLUDE)
install(FILES cmake/gcc.specs DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin")
install(FILES LICENSE TYPE DOC)

install(EXPORT stressmin-targets NAMESPACE stressmin:: DESTINATION "${package_dir}")
write_basic_package_version_file(stressmin-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/stressmin-config.cmake cmake/stressmin-flags.cmake
              cmake/stressmin-instrument.cmake "${PROJECT_BINARY_DIR}/stressmin-config-version.cmake"
        DESTINATION "${package_dir}")
