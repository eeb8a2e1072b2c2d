cmake_minimum_required(VERSION 3.22)
project(cache LANGUAGES CXX)

find_package(stressmin REQUIRED)
add_executable(cache_test cache_test.cpp)
stressmin_instrument(cache_test)

enable_testing()
add_test(NAME search COMMAND stressmin::stressmin run $<TARGET_FILE:cache_test> --runs 1000)
add_test(NAME computed_twice
         COMMAND stressmin::stressmin replay "${PROJECT_SOURCE_DIR}/computed_twice.bin"
                 --program $<TARGET_FILE:cache_test>)
