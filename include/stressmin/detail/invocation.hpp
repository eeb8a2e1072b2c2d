#pragma once

#include <tuple>

#include <stressmin/detail/result.hpp>

// Calls a method: works out what each of its parameters is for, draws its arguments, and hands its
// results to the runtime.

namespace stressmin::detail {

/// The arguments are drawn. What follows is the call itself.
STRESSMIN_API void enter_method(const Shown* arguments, std::size_t count);
STRESSMIN_API void leave_method(const Shown* results, std::size_t count);

/// Stands for the second object among a call's arguments.
STRESSMIN_API void show_other_object(Text& out, const void* object);

template <class... T>
struct Types {};

template <class R, class C, class... P>
Types<C&, P...> signature_of(R (C::*)(P...));
template <class R, class C, class... P>
Types<C&, P...> signature_of(R (C::*)(P...) &);
template <class R, class C, class... P>
Types<const C&, P...> signature_of(R (C::*)(P...) const);
template <class R, class C, class... P>
Types<const C&, P...> signature_of(R (C::*)(P...) const&);
template <class R, class... P>
Types<P...> signature_of(R (*)(P...));

template <class First, class... Rest>
Types<Rest...> without_first(Types<First, Rest...>);

/// The parameters, with the object first. A generic lambda has those that it is offered.
template <class Callable, class Offered, class = void, class = void>
struct Signature {
  using Parameters = Offered;
};
template <class Callable, class Offered, class Void>
struct Signature<Callable, Offered,
                 std::void_t<decltype(detail::signature_of(std::declval<Callable>())),
                             std::enable_if_t<!std::is_class_v<Callable>>>,
                 Void> {
  using Parameters = decltype(detail::signature_of(std::declval<Callable>()));
};
template <class Callable, class Offered, class Void>
struct Signature<Callable, Offered, Void,
                 std::void_t<decltype(detail::signature_of(&Callable::operator()))>> {
  using Parameters = decltype(detail::without_first(detail::signature_of(&Callable::operator())));
};

/// A generator is anything that can be called with no arguments. Any other value stands for itself.
template <class Generator>
auto draw(Generator& generator) {
  if constexpr (std::is_invocable_v<Generator&>) {
    return generator();
  } else {
    return generator;
  }
}

template <class Generator>
using Drawn = decltype(detail::draw(std::declval<Generator&>()));

template <class Callable, class Object, class... Arguments>
auto call(Callable& callable, Object& object, Arguments&&... arguments)
    -> std::invoke_result_t<Callable&, Object&, Arguments...> {
  if constexpr (std::is_member_pointer_v<Callable>) {
    return (object.*callable)(std::forward<Arguments>(arguments)...);
  } else {
    return callable(object, std::forward<Arguments>(arguments)...);
  }
}

enum class Use : unsigned char { object, in, in_out, out };

template <class P>
inline constexpr bool kIsWritable =
    std::is_lvalue_reference_v<P>
        ? !std::is_const_v<std::remove_reference_t<P>>
        : std::is_pointer_v<P> && std::is_object_v<Target<P>> && !std::is_const_v<Target<P>>;

template <class Object, class P>
inline constexpr bool kIsObject = std::is_base_of_v<std::remove_cv_t<Target<P>>, Object>;

/// What a parameter of type `P` is given.
template <class P, Use U, class Value>
struct Slot {
  Value value;

  decltype(auto) argument() {
    constexpr bool kIsPointer = std::is_pointer_v<std::remove_reference_t<P>>;
    if constexpr (U == Use::object) {
      if constexpr (kIsPointer)
        return +value;
      else
        return *value;
    } else if constexpr (std::is_pointer_v<P> && kIsWritable<P> &&
                         !std::is_convertible_v<Value, P>) {
      return &value;
    } else if constexpr (U == Use::in || std::is_pointer_v<P>) {
      return std::move(value);
    } else {
      return (value);
    }
  }

  void list_argument([[maybe_unused]] Shown*& end) const {
    if constexpr (U == Use::object) *end++ = {value, show_other_object};
    if constexpr (U == Use::in || U == Use::in_out) *end++ = detail::as_result<false>(value);
  }

  /// What a call that returns false leaves in an out-parameter is not meant to be read.
  void list_result([[maybe_unused]] Shown*& end, [[maybe_unused]] bool has_succeeded) const {
    if constexpr (U == Use::in_out || U == Use::out) {
      if (has_succeeded || U == Use::in_out) *end++ = detail::as_result<true>(value);
    }
  }
};

/// What a pointer parameter is to write to. On the heap, a method that takes it for an array is
/// caught.
template <class T>
struct Boxed {
  Boxed() = default;
  Boxed(Boxed&& other) noexcept : value(std::exchange(other.value, nullptr)) {}
  ~Boxed() { delete value; }

  T* value = new T();
};

template <class T>
struct Slot<T*, Use::out, T> : Boxed<T> {
  [[nodiscard]] T* argument() const { return this->value; }
  void list_argument(Shown*& /*end*/) const {}
  void list_result(Shown*& end, bool has_succeeded) const {
    if (has_succeeded) *end++ = detail::as_result<true>(*this->value);
  }
};

template <class Object, class Callable, class Parameters, class... Generators>
struct Binding {
  static_assert(!std::is_same_v<Parameters, Types<>>,
                "a method's lambda must take the object as its first parameter");
};

/// Each plain parameter takes the next generator. Generators that are left over go to the first
/// non-const references and pointers, and the rest of those are out-parameters.
template <class Object, class Callable, class Receiver, class... P, class... Generators>
struct Binding<Object, Callable, Types<Receiver, P...>, Generators...> {
  static constexpr std::size_t kPlain =
      (std::size_t{!kIsObject<Object, P> && !kIsWritable<P>} + ... + 0);
  static constexpr std::size_t kOthers = (std::size_t{kIsObject<Object, P>} + ... + 0);
  static constexpr bool kHasReceiver =
      std::is_lvalue_reference_v<Receiver> && std::is_convertible_v<Object&, Receiver>;
  static constexpr bool kHasEnough = sizeof...(Generators) >= kPlain;
  static constexpr bool kHasNoSpare = sizeof...(Generators) <= sizeof...(P) - kOthers;

  static_assert(kHasReceiver,
                "a method must be a member of the class that the factory makes, or a lambda whose "
                "first parameter is a reference to that class");
  static_assert(kHasEnough,
                "a method has too few generators: give it a range, a one_of, a lambda or a "
                "constant for each parameter, even one with a default");
  static_assert(kHasNoSpare, "a method has more generators than parameters");

  static constexpr bool kIsCallable =
      !kHasReceiver || std::is_invocable_v<Callable&, Object&, P...>;
  static_assert(kIsCallable,
                "a lambda with an `auto` parameter gets only the object and one argument from each "
                "generator; name its types to have out-parameters");

  static constexpr Use use_of(std::size_t index) {
    constexpr bool kObjects[] = {kIsObject<Object, P>..., false};
    constexpr bool kWritables[] = {(!kIsObject<Object, P> && kIsWritable<P>)..., false};
    if (!kWritables[index]) return kObjects[index] ? Use::object : Use::in;
    std::size_t drawn = kPlain;
    for (std::size_t i = 0; i < index; ++i) drawn += kWritables[i] ? 1 : 0;
    return drawn < sizeof...(Generators) ? Use::in_out : Use::out;
  }

  static constexpr std::size_t generator_of(std::size_t index) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < index; ++i)
      count += use_of(i) == Use::in || use_of(i) == Use::in_out ? 1 : 0;
    return count;
  }

  template <class Parameter, std::size_t Index>
  static auto make_slot([[maybe_unused]] std::tuple<Generators...>& generators,
                        [[maybe_unused]] Object* other) {
    constexpr Use kUse = use_of(Index);
    using Written = std::conditional_t<std::is_reference_v<Parameter>,
                                       std::remove_reference_t<Parameter>, Target<Parameter>>;
    if constexpr (kUse == Use::object) {
      return Slot<Parameter, kUse, Object*>{other};
    } else if constexpr (kUse == Use::out) {
      static_assert(std::is_default_constructible_v<Written>,
                    "an out-parameter needs a default constructor; or give it a generator");
      static_assert(!std::is_same_v<Parameter, char*>,
                    "a char* parameter is taken for a buffer, whose size stressmin cannot know; "
                    "wrap the method in a lambda that has one");
      return Slot<Parameter, kUse, Written>{};
    } else {
      auto& generator = std::get<generator_of(Index)>(generators);
      using Value = decltype(detail::draw(generator));
      if constexpr (kUse == Use::in_out &&
                    !(std::is_pointer_v<Parameter> && std::is_convertible_v<Value, Parameter>)) {
        return Slot<Parameter, kUse, Written>{static_cast<Written>(detail::draw(generator))};
      } else {
        static_assert(std::is_convertible_v<Value, Parameter>,
                      "a generator's values do not fit the method's parameter");
        return Slot<Parameter, Use::in, Value>{detail::draw(generator)};
      }
    }
  }

  template <std::size_t... Index>
  static void invoke_with(Callable& callable,
                          [[maybe_unused]] std::tuple<Generators...>& generators, Object& object,
                          [[maybe_unused]] Object* other,
                          std::index_sequence<Index...> /*indices*/) {
    [[maybe_unused]] std::tuple<decltype(make_slot<P, Index>(generators, other))...> slots{
        make_slot<P, Index>(generators, other)...};
    Shown list[sizeof...(P) + 1] = {};
    Shown* end = list;
    (std::get<Index>(slots).list_argument(end), ...);
    enter_method(list, static_cast<std::size_t>(end - list));
    const auto leave = [&](const auto&... returned) {
      [[maybe_unused]] const bool has_succeeded = (!is_false(returned) && ...);
      Shown results[sizeof...(P) + 1] = {detail::as_result<true>(returned)...};
      Shown* last = results + sizeof...(returned);
      (std::get<Index>(slots).list_result(last, has_succeeded), ...);
      leave_method(results, static_cast<std::size_t>(last - results));
    };
    if constexpr (std::is_void_v<decltype(detail::call(callable, object,
                                                       std::get<Index>(slots).argument()...))>) {
      detail::call(callable, object, std::get<Index>(slots).argument()...);
      leave();
    } else {
      leave(detail::call(callable, object, std::get<Index>(slots).argument()...));
    }
  }

  template <class T>
  static bool is_false([[maybe_unused]] const T& value) {
    if constexpr (std::is_same_v<T, bool>) return !value;
    return false;
  }

  static void invoke(Callable& callable, std::tuple<Generators...>& generators, Object& object,
                     Object* other) {
    if constexpr (kHasReceiver && kHasEnough && kHasNoSpare && kIsCallable)
      invoke_with(callable, generators, object, other, std::index_sequence_for<P...>());
  }

  static constexpr bool has_result() {
    constexpr std::size_t kWritables = sizeof...(P) - kOthers - kPlain;
    if constexpr (kHasReceiver && kIsCallable && kWritables == 0) {
      return !std::is_void_v<std::invoke_result_t<Callable&, Object&, P...>>;
    } else {
      return true;
    }
  }

  static constexpr bool kIsConst = std::is_const_v<std::remove_reference_t<Receiver>>;
};

template <class Object, class Callable, class... Generators>
using BindingFor =
    Binding<Object, Callable,
            typename Signature<Callable, Types<Object&, Drawn<Generators>...>>::Parameters,
            Generators...>;

}  // namespace stressmin::detail
