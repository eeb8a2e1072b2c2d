#pragma once

#include <array>
#include <string_view>

// What `stressmin-cc --help` and its manual page say.

namespace stressmin {

inline constexpr std::string_view kPurposeOfTheWrappers =
    "Compile and link as cc or c++ does, for a search with stressmin";

inline constexpr auto kHelpOfTheWrappers = std::to_array<std::string_view>({
    "stressmin-cc and stressmin-c++ take the arguments of the compiler underneath. They add the "
    "hooks of ThreadSanitizer, debug information, and stressmin's runtime in place of "
    "ThreadSanitizer's. They refuse -static and the sanitizers that have a runtime.",
    "STRESSMIN_CC and STRESSMIN_CXX choose that compiler, GCC or Clang. The defaults are cc and "
    "c++. Either may name a launcher too, as in \"ccache g++\".",
    "Beside each object and program NAME they write .NAME.stressmin, which holds the command. With "
    "that, stressmin can build a changed test again.",
    "Example: CC=stressmin-cc CXX=stressmin-c++ cmake -B build",
});

}  // namespace stressmin
