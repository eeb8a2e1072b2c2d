# A project that uses stressmin: installed, or with -DSTRESSMIN_URL=... through FetchContent.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(STRESSMIN_URL)
  include(FetchContent)
  FetchContent_Declare(stressmin GIT_REPOSITORY "${STRESSMIN_URL}" GIT_TAG "${STRESSMIN_TAG}")
  FetchContent_MakeAvailable(stressmin)
else()
  find_package(stressmin REQUIRED)
endif()
find_package(GTest REQUIRED)

add_executable(counter counter.cpp)
stressmin_instrument(counter)

# GoogleTest's main must win, though it comes later and through another target.
add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE GTest::gtest_main)
add_executable(suite suite.cpp)
stressmin_instrument(suite)
target_link_libraries(suite test_support)
