#pragma once

#include <tuple>

#include <stressmin/detail/shown.hpp>

// Turns what a method returns into text. Results are compared as that text, since the runs that
// give them share no memory.

namespace stressmin::detail {

STRESSMIN_API void show_whole_string(Text& out, const char* text, std::size_t size);

/// Shows the elements that `list` passes to `add_element`, in an order that only their texts
/// decide.
STRESSMIN_API void show_sorted(Text& out, const void* range,
                               void (*list)(const void* range, void* elements));
STRESSMIN_API void add_element(void* elements, const Shown& element);

/// Whether `Expression<T>` is well formed.
template <template <class> class Expression, class T, class = void>
inline constexpr bool kHas = false;
template <template <class> class Expression, class T>
inline constexpr bool kHas<Expression, T, std::void_t<Expression<T>>> = true;

template <class T>
using Target = std::remove_pointer_t<std::remove_reference_t<T>>;

template <class T>
using Pointee = decltype(*std::declval<const T&>());
template <class T>
using OptionalMembers = decltype(std::declval<const T&>().has_value(), std::declval<Pointee<T>>());
template <class T>
using SmartPointerMembers =
    std::pair<typename T::element_type*, decltype(std::declval<const T&>().get())>;
template <class T>
using RangeMembers = decltype(*std::declval<const T&>().begin(), std::declval<const T&>().end());
template <class T>
using UnorderedMembers = typename T::hasher;
template <class T>
using VariantMembers = decltype(std::declval<const T&>().valueless_by_exception());
template <class T>
using DurationMembers = std::pair<typename T::period, decltype(std::declval<const T&>().count())>;
template <class T>
using TimePointMembers = decltype(std::declval<const T&>().time_since_epoch());
template <class T>
using ErrorCodeMembers =
    decltype(std::declval<const T&>().category(), std::declval<const T&>().value());

template <class T>
inline constexpr bool kIsTuple = false;
template <class... T>
inline constexpr bool kIsTuple<std::tuple<T...>> = true;
template <class A, class B>
inline constexpr bool kIsTuple<std::pair<A, B>> = true;

template <class T, bool Strict>
void show_result(Text& out, const T& value);

template <bool Strict, class T>
Shown as_result(const T& value) {
  return {__builtin_addressof(value), [](Text& out, const void* pointer) {
            detail::show_result<T, Strict>(out, *static_cast<const T*>(pointer));
          }};
}

template <bool Strict, class... Parts>
void show_parts(Text& out, const Parts&... parts) {
  [[maybe_unused]] const char* separator = "";
  ((show_word(out, std::exchange(separator, ", ")), detail::show_result<Parts, Strict>(out, parts)),
   ...);
}

// NOLINTBEGIN(bugprone-branch-clone): discarded branches all look alike
/// Unless it is `Strict`, what cannot be shown becomes "?".
template <class T, bool Strict>
void show_result(Text& out, const T& value) {
  if constexpr (kIsString<T>) {
    show_whole_string(out, value.data(), value.size());
  } else if constexpr (std::is_same_v<T, const char*>) {
    show_whole_string(out, value, static_cast<std::size_t>(-1));
  } else if constexpr (std::is_pointer_v<T>) {
    // An address differs from one order to the next, and what it points to may be gone.
    show_word(out, value == nullptr ? "null" : "not null");
  } else if constexpr (kHas<SmartPointerMembers, T>) {
    if constexpr (kHas<Pointee, T>) {
      value.get() == nullptr ? show_word(out, "null") : detail::show_parts<Strict>(out, *value);
    } else {
      detail::show_parts<Strict>(out, value.get());
    }
  } else if constexpr (kHas<OptionalMembers, T>) {
    value.has_value() ? detail::show_parts<Strict>(out, *value) : show_word(out, "none");
  } else if constexpr (kHas<VariantMembers, T>) {
    show_word(out, "#");
    show_unsigned(out, value.index());
    const auto show_held = [&](const auto& held) {
      if constexpr (!std::is_empty_v<std::remove_reference_t<decltype(held)>>) {
        show_word(out, " ");
        detail::show_parts<Strict>(out, held);
      }
    };
    visit(show_held, value);
  } else if constexpr (kHas<DurationMembers, T>) {
    detail::show(out, value.count());
  } else if constexpr (kHas<TimePointMembers, T>) {
    detail::show(out, value.time_since_epoch().count());
  } else if constexpr (kHas<ErrorCodeMembers, T>) {
    detail::show(out, value.value());
  } else if constexpr (kHas<RangeMembers, T> && kHas<UnorderedMembers, T>) {
    show_sorted(out, __builtin_addressof(value), [](const void* range, void* elements) {
      for (const auto& element : *static_cast<const T*>(range))
        add_element(elements, detail::as_result<Strict>(element));
    });
  } else if constexpr (kIsTuple<T>) {
    show_word(out, "{");
    std::apply([&](const auto&... parts) { detail::show_parts<Strict>(out, parts...); }, value);
    show_word(out, "}");
  } else if constexpr (kHas<RangeMembers, T> && !kIsStreamable<T>) {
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

}  // namespace stressmin::detail
