#pragma once

#include <cstddef>
#include <iosfwd>
#include <type_traits>
#include <utility>

#ifndef __GLIBCXX__
#include <sstream>
#endif

#include <stressmin/detail/attributes.hpp>

// Turns the arguments of STRESS_CALL and the operands of STRESS_CHECK into text, without pulling
// <ostream> into the test. Nothing is formatted unless a run is recorded or a check fails.

namespace stressmin::detail {

/// The runtime's stream. The test may use another C++ library, and so does not look into it.
class Text;

STRESSMIN_API void* as_libstdcxx_ostream(Text& out);
STRESSMIN_API void show_signed(Text& out, long long value);
STRESSMIN_API void show_unsigned(Text& out, unsigned long long value);
STRESSMIN_API void show_floating(Text& out, double value);
STRESSMIN_API void show_pointer(Text& out, const volatile void* value);
STRESSMIN_API void show_character(Text& out, char value);
STRESSMIN_API void show_string(Text& out, const char* text, std::size_t size);
STRESSMIN_API void show_word(Text& out, const char* word);

template <class T, class = void>
inline constexpr bool kIsString = false;
template <class T>
inline constexpr bool kIsString<T, std::void_t<typename T::traits_type, decltype(&T::size)>> =
    std::is_same_v<typename T::value_type, char>;

template <class T, class = void>
inline constexpr bool kIsStreamable = false;
template <class T>
inline constexpr bool kIsStreamable<
    T, std::void_t<decltype(operator<<(std::declval<std::ostream&>(), std::declval<const T&>()))>> =
    true;

template <class T, class = void>
inline constexpr bool kHasLoad = false;
template <class T>
inline constexpr bool
    kHasLoad<T, std::void_t<typename T::value_type, decltype(T::is_always_lock_free),
                            decltype(std::declval<const T&>().load())>> = true;

// NOLINTBEGIN(bugprone-branch-clone): discarded branches all look alike
template <class T>
void show(Text& out, const T& value) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    show_word(out, value ? "true" : "false");
  } else if constexpr (std::is_same_v<Plain, char>) {
    show_character(out, value);
  } else if constexpr (std::is_floating_point_v<Plain>) {
    show_floating(out, static_cast<double>(value));
  } else if constexpr (std::is_unsigned_v<Plain>) {
    show_unsigned(out, static_cast<unsigned long long>(value));
  } else if constexpr (std::is_integral_v<Plain>) {
    show_signed(out, static_cast<long long>(value));
  } else if constexpr (std::is_null_pointer_v<Plain>) {
    show_pointer(out, nullptr);
  } else if constexpr (std::is_same_v<std::decay_t<const T>, const char*>) {
    show_string(out, value, static_cast<std::size_t>(-1));
  } else if constexpr (std::is_pointer_v<std::decay_t<T>> &&
                       std::is_convertible_v<const T&, const volatile void*>) {
    show_pointer(out, value);
  } else if constexpr (kIsString<Plain>) {
    show_string(out, value.data(), value.size());
  } else if constexpr (kHasLoad<Plain>) {
    detail::show(out, value.load());
  } else if constexpr (kIsStreamable<Plain>) {
#ifdef __GLIBCXX__
    operator<<(*static_cast<std::ostream*>(as_libstdcxx_ostream(out)), value);
#else
    std::ostringstream own;
    operator<<(static_cast<std::ostream&>(own), value);
    show_word(out, own.str().c_str());
#endif
  } else if constexpr (std::is_enum_v<Plain>) {
    show_signed(out, static_cast<long long>(value));
  } else {
    show_word(out, "?");
  }
}
// NOLINTEND(bugprone-branch-clone)

/// A value, and how to print it.
struct Shown {
  const void* value;
  void (*print)(Text& out, const void* value);
};

template <class T>
void print_shown(Text& out, const void* value) {
  detail::show(out, *static_cast<const T*>(value));
}

template <class T>
STRESSMIN_UNWATCHED Shown shown(const T& value) {
  return {const_cast<const void*>(static_cast<const volatile void*>(__builtin_addressof(value))),
          print_shown<T>};
}

/// Scalars travel by value, so that passing a loop counter does not make the compiler watch it.
template <class T>
using Passed = std::conditional_t<std::is_scalar_v<T>, std::remove_cv_t<T>, const T&>;

}  // namespace stressmin::detail
