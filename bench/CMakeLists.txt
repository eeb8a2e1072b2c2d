add_compile_options(-O2 -g)

add_executable(bench_bank bank.cpp)
stressmin_instrument(bench_bank)

find_package(Threads REQUIRED)
add_executable(bench_bank_plain bank.cpp)
target_compile_definitions(bench_bank_plain PRIVATE PLAIN_THREADS)
target_link_libraries(bench_bank_plain PRIVATE Threads::Threads)

add_executable(bench_bank_main bank.cpp)
target_compile_definitions(bench_bank_main PRIVATE PLAIN_THREADS)
stressmin_instrument(bench_bank_main)

add_executable(bench_bank_own_main bank.cpp)
target_compile_definitions(bench_bank_own_main PRIVATE OWN_MAIN)
stressmin_instrument(bench_bank_own_main)

add_executable(bench_recording recording.cpp)
target_compile_options(bench_recording PRIVATE -O0 -g0)
target_link_libraries(bench_recording PRIVATE stressmin_driver)



file(GLOB hard_bugs CONFIGURE_DEPENDS hard_bugs/*.cpp)
add_executable(bench_hard_bugs ${hard_bugs})
stressmin_instrument(bench_hard_bugs)
add_executable(bench_hard_bugs_fixed ${hard_bugs})
target_compile_definitions(bench_hard_bugs_fixed PRIVATE FIXED=1)
set_target_properties(bench_hard_bugs_fixed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
stressmin_instrument(bench_hard_bugs_fixed)

file(GLOB tests_with_main CONFIGURE_DEPENDS unmarked/*.cpp lock_free/*.cpp)
foreach(source IN LISTS tests_with_main)
  cmake_path(GET source STEM test)
  foreach(target bench_${test} bench_${test}_fixed)
    add_executable(${target} "${source}")
    target_compile_options(${target} PRIVATE -UNDEBUG)
    stressmin_instrument(${target})
  endforeach()
  target_compile_definitions(bench_${test}_fixed PRIVATE FIXED)
  set_target_properties(bench_${test}_fixed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

add_executable(bench_harmless harmless.cpp)
stressmin_instrument(bench_harmless)

foreach(fault none t01 t02 t03 t05 t06 t09 t13)
  add_executable(bench_tickets_${fault} tickets.c)
  target_compile_definitions(bench_tickets_${fault} PRIVATE FAULT=${fault})
  stressmin_instrument(bench_tickets_${fault})
  if(NOT fault STREQUAL "none")
    set_target_properties(bench_tickets_${fault} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
