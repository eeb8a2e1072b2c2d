#pragma once

#include <stressmin/detail/shown.hpp>

// Takes the condition of STRESS_CHECK apart. `Splitter{} <= a == b` binds as
// `(Splitter{} <= a) == b`, which hands over both operands and evaluates each once.

namespace stressmin::detail {

struct CheckSource {
  const char* text;
  const char* file;
  int line;
};

[[noreturn]] STRESSMIN_API void fail_check(const CheckSource& source, const Shown* operands,
                                           std::size_t count);

// The user's literals are no longer constants here, so these would warn about `v.size() == 3`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-equal"

template <class Left, class Right>
struct Comparison {
  Passed<Left> left;
  Passed<Right> right;
  bool holds;

  STRESSMIN_UNWATCHED explicit operator bool() const { return holds; }
  template <class T>
  friend auto operator&(const Comparison& a, const T& b) {
    return a.holds & b;
  }
  template <class T>
  friend auto operator|(const Comparison& a, const T& b) {
    return a.holds | b;
  }
  template <class T>
  friend auto operator^(const Comparison& a, const T& b) {
    return a.holds ^ b;
  }
};

template <class Left>
struct Operand {
  Passed<Left> left;

  explicit operator bool() const { return static_cast<bool>(left); }

// The second overload takes `pointer == 0` and `pointer == NULL`.
#define STRESSMIN_COMPARISON(op)                                                           \
  template <class Right,                                                                   \
            class = decltype(std::declval<const Left&>() op std::declval<const Right&>())> \
  Comparison<Left, Right> operator op(const Right& right) const {                          \
    const Passed<Right> value = right;                                                     \
    return {left, value, static_cast<bool>(left op value)};                                \
  }                                                                                        \
  template <class Same = Left, class = decltype(std::declval<const Same&>() op nullptr)>   \
  Comparison<Left, std::nullptr_t> operator op(Operand* /*null*/) const {                  \
    return {left, nullptr, static_cast<bool>(left op nullptr)};                            \
  }
  STRESSMIN_COMPARISON(==)
  STRESSMIN_COMPARISON(!=)
  STRESSMIN_COMPARISON(<)
  STRESSMIN_COMPARISON(<=)
  STRESSMIN_COMPARISON(>)
  STRESSMIN_COMPARISON(>=)
#undef STRESSMIN_COMPARISON

  template <class T>
  auto operator&(const T& right) const {
    return left & right;
  }
  template <class T>
  auto operator|(const T& right) const {
    return left | right;
  }
  template <class T>
  auto operator^(const T& right) const {
    return left ^ right;
  }
};

#pragma GCC diagnostic pop

struct Splitter {
  template <class T>
  Operand<T> operator<=(const T& left) const {
    return {left};
  }
};

template <class T>
void verify(const CheckSource& source, const T& condition) {
  if (!static_cast<bool>(condition)) fail_check(source, nullptr, 0);
}

template <class Left, class Right>
STRESSMIN_UNWATCHED void verify(const CheckSource& source, const Comparison<Left, Right>& result) {
  if (result.holds) return;
  const Shown operands[] = {detail::shown(result.left), detail::shown(result.right)};
  fail_check(source, operands, 2);
}

}  // namespace stressmin::detail
