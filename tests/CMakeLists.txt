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

foreach(suite unit commands)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE sandbox stressmin_analysis stressmin_ddmin stressmin_driver
                        stressmin_generate stressmin_settings)
  gtest_discover_tests(${suite}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endforeach()
