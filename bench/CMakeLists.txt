add_compile_options(-O2 -g)

add_executable(bench_bank bank.cpp)
stressmin_instrument(bench_bank)

find_package(Threads REQUIRED)
add_executable(bench_bank_plain bank.cpp)
target_compile_definitions(bench_bank_plain PRIVATE PLAIN_THREADS)
target_link_libraries(bench_bank_plain PRIVATE Threads::Threads)

file(GLOB hard_bugs CONFIGURE_DEPENDS hard_bugs/*.cpp)
add_executable(bench_hard_bugs ${hard_bugs})
stressmin_instrument(bench_hard_bugs)

add_executable(bench_harmless harmless.cpp)
stressmin_instrument(bench_harmless)
