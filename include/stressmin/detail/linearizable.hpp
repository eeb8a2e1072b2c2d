#pragma once

#include <stressmin/detail/invocation.hpp>

// stressmin::linearizable and what it is given. docs/generating.md is the reference.

namespace stressmin {

STRESSMIN_API int pick(int n);

/// What `result_of` gives: a result as the report writes it.
struct Result {
  friend bool operator==(const Result& result, const char* other) {
    return __builtin_strcmp(result.text, other) == 0;
  }
  friend bool operator!=(const Result& result, const char* other) { return !(result == other); }

  char text[96] = {};
};

namespace detail {

/// A method's name, and where it was declared.
struct MethodName {
  // NOLINTNEXTLINE(google-explicit-constructor): a string literal has to become one
  constexpr MethodName(const char* its_text, const char* its_file = __builtin_FILE(),
                       int its_line = __builtin_LINE())
      : text(its_text), file(its_file), line(its_line) {}

  const char* text;
  const char* file;
  int line;
};

/// A method without its types.
struct ErasedMethod {
  MethodName name = "";
  const char* group = nullptr;
  bool takes_object = false;
  bool takes_arguments = false;
  bool has_result = false;
  bool is_const = false;
  bool (*is_allowed)() = nullptr;  // of the exception in flight
  void (*invoke)(void* method, void* object, void* other) = nullptr;
  void* method = nullptr;
};

/// How to tell the states of the class apart. Either function may be missing.
struct Comparer {
  bool (*equal)(void* a, void* b) = nullptr;
  void (*describe)(void* option, void* object) = nullptr;
  void* option = nullptr;
};

/// Returns whether this run is one of the model.
STRESSMIN_API bool open_generated_test(const ErasedMethod* methods, std::size_t count,
                                       const Comparer& comparer, bool has_model);
STRESSMIN_API bool needs_two_objects();
STRESSMIN_API void begin_object();
STRESSMIN_API void run_generated_test(const ErasedMethod* methods, const Comparer& comparer,
                                      void* a, void* b);
STRESSMIN_API void note_state(const Shown& state);
STRESSMIN_API void invoke_for_result(const ErasedMethod& method, void* object, void* other,
                                     Result& result);
STRESSMIN_API unsigned long long pick_up_to(unsigned long long largest);
STRESSMIN_API void check_range(bool is_in_order);

template <class... Exceptions>
struct Allowed {
  template <class Exception>
  static bool is_in_flight() {
#ifdef __cpp_exceptions
    try {
      throw;
    } catch (const Exception&) {
      return true;
    } catch (...) {  // it is another
    }
#endif
    return false;
  }

  static bool includes_current() { return (is_in_flight<Exceptions>() || ...); }
};

template <class Factory>
struct ModelOption {
  Factory factory;
};

template <class Function>
struct StateOption {
  Function function;
};

template <class T>
auto& object_in(T& made) {
  if constexpr (kHas<SmartPointerMembers, T> || std::is_pointer_v<T>) {
    return *made;
  } else {
    return made;
  }
}

template <class Factory>
using Made = std::remove_reference_t<decltype(detail::object_in(
    std::declval<std::invoke_result_t<Factory&>&>()))>;

template <class T>
using Equality = decltype(bool(std::declval<T&>() == std::declval<T&>()));

template <class Values>
struct Common;
template <class... Values>
struct Common<Types<Values...>> : std::common_type<Values...> {};
template <class Values>
using CommonType = typename Common<Values>::type;

}  // namespace detail

/// One method of the class under test. Made by `method`.
template <class Callable, class InModel, class... Generators>
class Method {
 public:
  Method(const detail::ErasedMethod& erased, Callable callable, InModel in_model,
         std::tuple<Generators...> generators)
      : erased_(erased),
        callable_(std::move(callable)),
        in_model_(std::move(in_model)),
        generators_(std::move(generators)) {}

  /// Only one thread of a test may call it, or any other method of the same group.
  [[nodiscard]] Method one_thread(const char* group = nullptr) const {
    Method restricted = *this;
    restricted.erased_.group = group == nullptr ? erased_.name.text : group;
    return restricted;
  }

  /// It may throw these at any time.
  template <class... Exceptions>
  [[nodiscard]] Method allow() const {
    Method lenient = *this;
    lenient.erased_.is_allowed = detail::Allowed<Exceptions...>::includes_current;
    return lenient;
  }

  /// What it does in the model.
  template <class Other>
  [[nodiscard]] Method<Callable, Other, Generators...> in_model(Other other) const {
    return {erased_, callable_, std::move(other), generators_};
  }

  /// For stressmin's own use.
  template <class Object, bool IsModel>
  detail::ErasedMethod erase() {
    using Binding =
        detail::BindingFor<Object, std::conditional_t<IsModel, InModel, Callable>, Generators...>;
    detail::ErasedMethod erased = erased_;
    erased.takes_object = Binding::kOthers > 0;
    erased.takes_arguments = sizeof...(Generators) > 0;
    erased.has_result = Binding::has_result();
    erased.is_const = Binding::kIsConst;
    erased.method = this;
    erased.invoke = [](void* method, void* object, void* other) {
      Method& self = *static_cast<Method*>(method);
      Binding::invoke(std::get<IsModel>(std::tie(self.callable_, self.in_model_)), self.generators_,
                      *static_cast<Object*>(object), static_cast<Object*>(other));
    };
    return erased;
  }

 private:
  detail::ErasedMethod erased_;
  Callable callable_;
  InModel in_model_;
  std::tuple<Generators...> generators_;
};

/// `callable` is a member function, or a lambda that takes the object first. Then comes a generator
/// for each parameter that is neither an object of the class nor an out-parameter.
template <class Callable, class... Generators>
Method<Callable, Callable, Generators...> method(detail::MethodName name, Callable callable,
                                                 Generators... generators) {
  static_assert(std::is_member_function_pointer_v<Callable> || std::is_class_v<Callable> ||
                    std::is_function_v<std::remove_pointer_t<Callable>>,
                "after its name, a method needs a member function, a function or a lambda");
  return {{name}, callable, callable, std::tuple<Generators...>(std::move(generators)...)};
}

/// The whole numbers from `least` to `most`, both included.
template <class Least, class Most>
auto range(Least least, Most most) {
  using Number = std::common_type_t<Least, Most>;
  static_assert(std::is_integral_v<Number>,
                "range is for whole numbers; list other values with one_of");
  detail::check_range(static_cast<Number>(least) <= static_cast<Number>(most));
  const auto first = static_cast<unsigned long long>(least);
  return [first, largest = static_cast<unsigned long long>(most) - first] {
    return static_cast<Number>(first + detail::pick_up_to(largest));
  };
}

/// Any of these values. The minimizer prefers the first.
template <class First, class... Rest>
auto one_of(First first, Rest... rest) {
  static_assert(detail::kHas<detail::CommonType, detail::Types<First, Rest...>>,
                "the values of a one_of need a common type; give the first one that type");
  return [=] {
    const std::common_type_t<First, Rest...> values[] = {first, rest...};
    return values[pick(1 + sizeof...(rest))];
  };
}

/// The specification is the class that this factory makes, and not the class under test.
template <class Factory>
detail::ModelOption<Factory> model(Factory factory) {
  return {std::move(factory)};
}

/// Objects for which this function returns the same are in the same state.
template <class Function>
detail::StateOption<Function> state(Function function) {
  return {std::move(function)};
}

/// In a model: the call waits for ever.
[[noreturn]] STRESSMIN_API void block();

namespace detail {

template <class T>
inline constexpr bool kIsMethod = false;
template <class... T>
inline constexpr bool kIsMethod<Method<T...>> = true;
template <class T>
inline constexpr bool kIsModel = false;
template <class T>
inline constexpr bool kIsModel<ModelOption<T>> = true;
template <class T>
inline constexpr bool kIsState = false;
template <class T>
inline constexpr bool kIsState<StateOption<T>> = true;

template <class Object, bool IsModel, class... Parts>
struct Subject {
  explicit Subject(Parts&... parts) {
    if constexpr (!IsModel && !(kIsState<Parts> || ...) && kHas<Equality, Object>) {
      comparer.equal = [](void* a, void* b) {
        return bool(*static_cast<Object*>(a) == *static_cast<Object*>(b));
      };
    }
    (add(parts), ...);
  }

  template <class Part>
  void add([[maybe_unused]] Part& part) {
    if constexpr (kIsMethod<Part>) methods[count++] = part.template erase<Object, IsModel>();
    if constexpr (kIsState<Part> && !IsModel) {
      comparer.option = &part;
      comparer.describe = [](void* option, void* object) {
        note_state(detail::as_result<true>(
            detail::call(static_cast<Part*>(option)->function, *static_cast<Object*>(object))));
      };
    }
  }

  /// Reports call the objects by the names of these variables.
  template <class Factory>
  void run(Factory& factory) const {
    const bool needs_two = needs_two_objects();
    begin_object();
    if (needs_two) {
      auto a = factory();
      begin_object();
      auto b = factory();
      run_generated_test(methods, comparer, __builtin_addressof(object_in(a)),
                         __builtin_addressof(object_in(b)));
    } else {
      auto object = factory();
      run_generated_test(methods, comparer, __builtin_addressof(object_in(object)), nullptr);
    }
  }

  ErasedMethod methods[sizeof...(Parts) + 1];
  std::size_t count = 0;
  Comparer comparer;
};

template <class Part, class... Parts>
void run_model([[maybe_unused]] Part& part, [[maybe_unused]] Parts&... parts) {
  if constexpr (kIsModel<Part>)
    Subject<Made<decltype(part.factory)>, true, Parts...>(parts...).run(part.factory);
}

template <class Object, class Argument>
auto as_generators([[maybe_unused]] Argument& argument, [[maybe_unused]] void*& other) {
  if constexpr (std::is_same_v<Argument, Object>) {
    other = __builtin_addressof(object_in(argument));
    return std::tuple<>();
  } else {
    return std::make_tuple(argument);
  }
}

}  // namespace detail

/// Generates concurrent tests for the class that `factory` makes, from these methods, and fails
/// if a run has results that no serial order of its calls gives.
template <class Factory, class... Parts>
void linearizable(Factory factory, Parts... parts) {
  using namespace detail;
  constexpr bool kIsFactory = std::is_invocable_v<Factory&>;
  constexpr bool kHasOnlyParts = ((kIsMethod<Parts> || kIsModel<Parts> || kIsState<Parts>)&&...);
  static_assert(kIsFactory, "linearizable first needs a factory, such as [] { return Queue(); }");
  static_assert(
      kHasOnlyParts,
      "after the factory, linearizable takes only method(...), model(...) and state(...)");
  static_assert((kIsMethod<Parts> || ...), "linearizable needs at least one method(...)");
  static_assert((int{kIsModel<Parts>} + ... + 0) <= 1, "linearizable takes only one model");
  if constexpr (kIsFactory && kHasOnlyParts) {
    const Subject<Made<Factory>, false, Parts...> subject(parts...);
    if (open_generated_test(subject.methods, subject.count, subject.comparer,
                            (kIsModel<Parts> || ...))) {
      (detail::run_model(parts, parts...), ...);
    } else {
      subject.run(factory);
    }
  }
}

/// Makes one call as a generated test would, and gives its result, out-parameters or exception as
/// text. The tests that reports print are written with it.
template <class Object, class Callable, class... Arguments>
Result result_of(Object& object, Callable callable, Arguments&&... arguments) {
  void* other = nullptr;
  auto bound = std::apply(
      [&](auto... constants) { return stressmin::method("", callable, std::move(constants)...); },
      std::tuple_cat(detail::as_generators<Object>(arguments, other)...));
  Result result;
  detail::invoke_for_result(bound.template erase<detail::Made<Object&()>, false>(),
                            __builtin_addressof(detail::object_in(object)), other, result);
  return result;
}

}  // namespace stressmin
