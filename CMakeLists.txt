cmake_minimum_required(VERSION 3.22)
project(stressmin VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Finds, replays and shrinks concurrency failures in C and C++")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "stressmin runs on Linux on x86-64 only")
endif()
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()
option(STRESSMIN_WERROR "Treat warnings as errors" OFF)
option(STRESSMIN_SANITIZE "Build the unit tests and the fuzzers with ASan and UBSan; needs Clang" OFF)
option(STRESSMIN_UNITY "Compile each module as one file, which makes a clean build much faster" ON)

# The runtime has its own hidden copy of Boost.Context, so that a test can have another.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
unset(Boost_USE_STATIC_LIBS)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(STRESSMIN_DW dw REQUIRED)
find_library(STRESSMIN_ELF elf REQUIRED)
find_library(STRESSMIN_ZSTD zstd REQUIRED)
find_library(STRESSMIN_ZYDIS Zydis REQUIRED)

include(GNUInstallDirs)
include(cmake/stressmin-flags.cmake)
include(cmake/stressmin-instrument.cmake)

# The build tree is laid out like the installed one, so the commands work from either.
set(stressmin_bin "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
set(stressmin_lib "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
set(stressmin_include "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}")
file(MAKE_DIRECTORY "${stressmin_include}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/stressmin" "${stressmin_include}/stressmin" SYMBOLIC)
set(archivers gcc-ar gcc-ranlib llvm-ar llvm-ranlib)
foreach(tool IN LISTS archivers)
  configure_file(cmake/archiver "${stressmin_bin}/stressmin-${tool}" COPYONLY)
endforeach()
set(instrumentation gcc.specs assembler/as assembler/hooks.awk assembler/instructions.awk)
foreach(file note-command uncached.h ${instrumentation})
  configure_file(cmake/${file} "${stressmin_lib}/stressmin/${file}" COPYONLY)
endforeach()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ${STRESSMIN_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${STRESSMIN_WERROR}>:-Werror>)

if(STRESSMIN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                      -gline-tables-only -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# stressmin_module(NAME TYPE SOURCES ... USES ...): the target stressmin_NAME. A source may be a
# pattern, so that a new file needs no line here.
function(stressmin_module name type)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;USES")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(stressmin_${name} ${type} ${sources})
  target_include_directories(stressmin_${name} PUBLIC "${PROJECT_SOURCE_DIR}"
                                                      "${PROJECT_SOURCE_DIR}/include")
  set_target_properties(stressmin_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(stressmin_${name} PUBLIC ${arg_USES})
  # The runtime defines the very functions that fortified headers would define inline. It is
  # optimized even inside a user's debug build, where it is a tool and not the code under study.
  target_compile_options(stressmin_${name} PRIVATE -U_FORTIFY_SOURCE -fno-plt
                         $<$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>:-O2>)
endfunction()

# stressmin_embed(TARGET FILE): `#include "FILE.inc"` in the target gives the file as a string.
function(stressmin_embed target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} content)
  cmake_path(GET file FILENAME name)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"embedded(@content@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# Each folder uses only those before it.
foreach(folder os trace replay monitor search ddmin explain harness cli)
  add_subdirectory(${folder})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  if(BUILD_TESTING)
    enable_testing()
    # What is instrumented has to be compiled again when the instrumentation changes.
    foreach(file IN LISTS instrumentation)
      file(MD5 "${PROJECT_SOURCE_DIR}/cmake/${file}" hash)
      string(MD5 hash_of_all "${hash_of_all}${hash}")
    endforeach()
    add_compile_definitions(STRESSMIN_INSTRUMENTATION=${hash_of_all})
    add_subdirectory(examples)
    add_subdirectory(bench)
    add_subdirectory(tests)
  endif()
endif()
