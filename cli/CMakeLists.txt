add_subdirectory(session)
add_subdirectory(suite)
add_subdirectory(reproduce)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${stressmin_bin}>")

add_executable(stressmin commands.cpp console.cpp launcher.cpp main.cpp manual.cpp option_values.cpp
                         options.cpp run_options.cpp)
add_executable(stressmin::stressmin ALIAS stressmin)
target_link_libraries(stressmin PRIVATE stressmin_reproduce stressmin_suite CLI11::CLI11)
target_compile_definitions(stressmin PRIVATE STRESSMIN_VERSION="${PROJECT_VERSION}")
# Parsing takes no time to run and long to optimize.
set_source_files_properties(manual.cpp options.cpp run_options.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_custom_command(TARGET stressmin POST_BUILD
                   COMMAND stressmin --write-manual "${PROJECT_BINARY_DIR}/share/man/man1")
# A test program that is started by itself hands over to the command.
add_dependencies(stressmin_main stressmin)
add_dependencies(stressmin stressmin_runtime)

file(RELATIVE_PATH lib_from_bin "${stressmin_bin}" "${stressmin_lib}")
file(RELATIVE_PATH include_from_bin "${stressmin_bin}" "${stressmin_include}")

function(stressmin_compiler target name variable)
  add_executable(${target} compiler.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME stressmin-${name})
  target_link_libraries(${target} PRIVATE stressmin_os)
  target_compile_definitions(${target} PRIVATE
    STRESSMIN_DEFAULT_COMPILER="${name}" STRESSMIN_COMPILER_VARIABLE="${variable}"
    STRESSMIN_LIB_FROM_BIN="${lib_from_bin}" STRESSMIN_INCLUDE_FROM_BIN="${include_from_bin}")
  foreach(flags STRESSMIN_GCC_FLAGS STRESSMIN_CLANG_FLAGS STRESSMIN_LINK_FLAGS STRESSMIN_GTEST_FLAGS)
    list(JOIN ${flags} " " words)
    string(REPLACE "SHELL:" "" words "${words}")
    target_compile_definitions(${target} PRIVATE ${flags}="${words}")
  endforeach()
  add_dependencies(${target} stressmin_main)
endfunction()

stressmin_compiler(stressmin-cc cc STRESSMIN_CC)
stressmin_compiler(stressmin-cxx c++ STRESSMIN_CXX)
