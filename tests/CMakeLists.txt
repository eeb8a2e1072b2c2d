find_package(GTest REQUIRED)
include(GoogleTest)

add_library(sandbox STATIC sandbox.cpp)
target_link_libraries(sandbox PUBLIC GTest::gtest_main stressmin_report)
target_compile_definitions(sandbox PRIVATE
  STRESSMIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" STRESSMIN_BUILD_DIR="${PROJECT_BINARY_DIR}"
  STRESSMIN_BIN_DIR="${stressmin_bin}")
target_compile_options(sandbox PUBLIC -O0) # tests take longer to optimize than to run

add_executable(paper_examples fixtures/paper_examples.cpp)
target_link_libraries(paper_examples PRIVATE stressmin::main)
foreach(fixture classes.cpp gtest_suite.cpp hazards.cpp tricky_checks.cpp tunable.cpp
                uncontrolled.c)
  cmake_path(GET fixture STEM name)
  add_executable(${name} fixtures/${fixture})
  target_compile_options(${name} PRIVATE -UNDEBUG -O1)
  stressmin_instrument(${name})
endforeach()
target_link_libraries(gtest_suite PRIVATE GTest::gtest_main)

# Programs that know nothing of stressmin.
find_package(Threads REQUIRED)
foreach(fixture bugs.cpp instructions.c primitives.c)
  cmake_path(GET fixture STEM name)
  add_executable(plain_${name} fixtures/plain/${fixture})
  target_compile_options(plain_${name} PRIVATE -UNDEBUG -O2 -g0)
  target_link_libraries(plain_${name} PRIVATE Threads::Threads)
endforeach()
target_link_options(plain_bugs PRIVATE -s)
target_link_options(plain_instructions PRIVATE -s)
add_library(keeps_output MODULE fixtures/plain/keeps_output.c)
add_library(counter SHARED fixtures/plain/counter.c)
target_compile_options(counter PRIVATE -O2 -g0)
target_link_options(counter PRIVATE -s)
add_executable(uses_counter fixtures/uses_counter.c)
target_compile_options(uses_counter PRIVATE -UNDEBUG -g)
stressmin_instrument(uses_counter)
target_link_libraries(uses_counter PRIVATE counter)

foreach(suite unit commands)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE sandbox stressmin_analysis stressmin_ddmin stressmin_driver
                        stressmin_generate stressmin_settings stressmin_trace_file)
  gtest_discover_tests(${suite}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endforeach()
