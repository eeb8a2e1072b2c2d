#pragma once

#include <tuple>

#include <stressmin/detail/shown.hpp>

// Turns what a method returns into text. Results are compared as that text, since the runs that
// give them share no memory.

namespace stressmin::detail {

STRESSMIN_API void show_whole_string(std::ostream& out, const char* text, std::size_t size);

template <class T, class = void>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<T, std::void_t<decltype(std::declval<const T&>().has_value()),
                                                 decltype(*std::declval<const T&>())>> = true;

template <class T, class = void>
inline constexpr bool kIsSmartPointer = false;
template <class T>
inline constexpr bool kIsSmartPointer<
    T, std::void_t<typename T::element_type, decltype(std::declval<const T&>().get()),
                   decltype(*std::declval<const T&>())>> = true;

template <class T, class = void>
inline constexpr bool kIsRange = false;
template <class T>
inline constexpr bool kIsRange<T, std::void_t<decltype(*std::declval<const T&>().begin()),
                                              decltype(std::declval<const T&>().end())>> = true;

template <class T>
inline constexpr bool kIsTuple = false;
template <class... T>
inline constexpr bool kIsTuple<std::tuple<T...>> = true;
template <class A, class B>
inline constexpr bool kIsTuple<std::pair<A, B>> = true;

template <class T, bool Strict>
void show_result(std::ostream& out, const T& value);

template <bool Strict, class... Parts>
void show_parts(std::ostream& out, const Parts&... parts) {
  [[maybe_unused]] const char* separator = "";
  ((show_word(out, std::exchange(separator, ", ")), detail::show_result<Parts, Strict>(out, parts)),
   ...);
}

// NOLINTBEGIN(bugprone-branch-clone): discarded branches all look alike
/// Unless it is `Strict`, what cannot be shown becomes "?".
template <class T, bool Strict>
void show_result(std::ostream& out, const T& value) {
  if constexpr (kIsString<T>) {
    show_whole_string(out, value.data(), value.size());
  } else if constexpr (std::is_same_v<T, const char*>) {
    show_whole_string(out, value, static_cast<std::size_t>(-1));
  } else if constexpr (std::is_pointer_v<T>) {
    // An address differs from one order to the next, and what it points to may be gone.
    show_word(out, value == nullptr ? "null" : "not null");
  } else if constexpr (kIsSmartPointer<T>) {
    // Of a handle to something that cannot be shown, it is enough to know that it is there.
    value.get() == nullptr ? show_word(out, "null") : detail::show_parts<false>(out, *value);
  } else if constexpr (kIsOptional<T>) {
    value.has_value() ? detail::show_parts<Strict>(out, *value) : show_word(out, "none");
  } else if constexpr (kIsTuple<T>) {
    show_word(out, "{");
    std::apply([&](const auto&... parts) { detail::show_parts<Strict>(out, parts...); }, value);
    show_word(out, "}");
  } else if constexpr (kIsRange<T> && !kIsStreamable<T>) {
    const char* separator = "";
    show_word(out, "{");
    for (const auto& element : value) {
      show_word(out, std::exchange(separator, ", "));
      detail::show_parts<Strict>(out, element);
    }
    show_word(out, "}");
  } else {
    static_assert(!Strict || std::is_scalar_v<T> || kIsStreamable<T> || kHasLoad<T>,
                  "stressmin cannot compare a method's result of this type: give the type an "
                  "operator<<, or wrap the method in a lambda that returns the part that matters");
    detail::show(out, value);
  }
}
// NOLINTEND(bugprone-branch-clone)

template <bool Strict, class T>
Shown as_result(const T& value) {
  return {__builtin_addressof(value), [](std::ostream& out, const void* pointer) {
            detail::show_result<T, Strict>(out, *static_cast<const T*>(pointer));
          }};
}

}  // namespace stressmin::detail
