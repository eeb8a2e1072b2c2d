// The `main` of a program that has STRESS_TESTs and no `main` of its own. It is alone in a static
// library, so the linker takes it only then.

#include <stressmin/stressmin.hpp>

extern "C" {
/// Tells the runtime that this is the program's `main`.
[[gnu::visibility("default")]] extern const char stressmin_supplies_main;
const char stressmin_supplies_main = 1;
}

int main(int argc, char** argv) { return stressmin::detail::run_tests(argc, argv); }
