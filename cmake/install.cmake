# The installed tree. Everything in it finds everything else by a relative path, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/stressmin")

install(TARGETS stressmin stressmin_runtime stressmin_main EXPORT stressmin-targets)
install(TARGETS stressmin-cc stressmin-cxx)
install(TARGETS stressmin_rewriter DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin")
install(DIRECTORY include/stressmin TYPE INCLUDE)
install(FILES cmake/gcc.specs cmake/uncached.h DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin")
install(PROGRAMS cmake/note-command DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin")
install(PROGRAMS cmake/assembler/as DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin/assembler")
install(FILES cmake/assembler/hooks.awk cmake/assembler/instructions.awk
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/stressmin/assembler")
foreach(tool IN LISTS archivers)
  install(PROGRAMS "${stressmin_bin}/stressmin-${tool}" TYPE BIN)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/man/man1" TYPE MAN)
install(FILES LICENSE TYPE DOC)

install(EXPORT stressmin-targets NAMESPACE stressmin:: DESTINATION "${package_dir}")
write_basic_package_version_file(stressmin-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/stressmin-config.cmake cmake/stressmin-flags.cmake
              cmake/stressmin-instrument.cmake "${PROJECT_BINARY_DIR}/stressmin-config-version.cmake"
        DESTINATION "${package_dir}")
install(PROGRAMS cmake/note-command DESTINATION "${package_dir}")

install(FILES cli/completion.bash RENAME stressmin
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")

# pkg-config has no conditions, so there is a file for each compiler.
file(RELATIVE_PATH include_from_lib "${stressmin_lib}" "${stressmin_include}")
list(JOIN STRESSMIN_LINK_FLAGS " " link_flags)
list(JOIN STRESSMIN_GTEST_FLAGS " " gtest_flags)
foreach(name stressmin stressmin-clang)
  if(name STREQUAL "stressmin")
    list(JOIN STRESSMIN_GCC_FLAGS " " flags)
    set(specs "-specs=\${libdir}/stressmin/gcc.specs")
  else()
    list(JOIN STRESSMIN_CLANG_FLAGS " " flags)
    string(REPLACE "SHELL:" "" flags "${flags}")
    set(specs "")
  endif()
  configure_file(cmake/stressmin.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stressmin authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | clang, gdb")
include(CPack)
