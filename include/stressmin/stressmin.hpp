// The harness: STRESS_TEST, stress, STRESS_CALL, pick, STRESS_QUIET, STRESS_CHECK and linearizable.
// docs/harness.md is the reference. Everything in stressmin::detail is for these macros only.
#pragma once

#ifdef STRESSMIN_DISABLE

// The arguments stay in sight of the compiler, so that it does not call them unused.
#define STRESS_CALL(...)                                            \
  if (sizeof(::stressmin::detail::unevaluated(__VA_ARGS__)) == 0) { \
  } else
#define STRESS_QUIET

namespace stressmin::detail {
template <class... Arguments>
char unevaluated(const Arguments&...);
}

#else

#include <initializer_list>

#include <stressmin/detail/check.hpp>
#include <stressmin/detail/linearizable.hpp>
#include <stressmin/monitor.hpp>

extern "C" {
STRESSMIN_API void stressmin_call_end();
STRESSMIN_API void stressmin_quiet_begin();
STRESSMIN_API void stressmin_quiet_end();
}

namespace stressmin {
namespace detail {

struct Team {
  int threads;
  int calls;
  void (*invoke)(void* body);
  void* body;
};

STRESSMIN_API void run_teams(const Team* teams, std::size_t count, std::size_t stride);
STRESSMIN_API bool begin_call(const char* name, const Shown* arguments, std::size_t count);

template <class Body>
void invoke_body(void* body) {
  (*static_cast<Body*>(body))();
}

template <class Body>
void delete_body(void* body) {
  delete static_cast<Body*>(body);
}

template <class... Arguments>
struct CallOpener {
  STRESSMIN_UNWATCHED static bool open(const char* name, Passed<Arguments>... arguments) {
    const Shown list[] = {detail::shown(arguments)..., Shown{}};
    return begin_call(name, list, sizeof...(arguments));
  }
};

template <class... Arguments>
STRESSMIN_INLINE bool open_call(const char* name, const Arguments&... arguments) {
  return CallOpener<Arguments...>::open(name, arguments...);
}

struct CallScope {
  STRESSMIN_INLINE CallScope() {}  // NOLINT(modernize-use-equals-default): not an aggregate
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  STRESSMIN_INLINE ~CallScope() {
    stressmin_call_end();
    keep_frame();
  }
};

struct QuietScope {
  STRESSMIN_INLINE QuietScope() { stressmin_quiet_begin(); }
  QuietScope(const QuietScope&) = delete;
  QuietScope& operator=(const QuietScope&) = delete;
  STRESSMIN_INLINE ~QuietScope() { stressmin_quiet_end(); }
};

struct Test {
  STRESSMIN_API Test(const char* test_name, void (*test_body)());

  const char* name;
  void (*body)();
  const Test* previous;
};

STRESSMIN_API int run_tests(int argc, char** argv);

}  // namespace detail

/// One kind of thread in a `stress`. Made by `role`.
class Role {
 public:
  Role(const detail::Team& team, void (*destroy)(void*)) : team_(team), destroy_(destroy) {}
  Role(const Role&) = delete;
  Role& operator=(const Role&) = delete;
  ~Role() { destroy_(team_.body); }

 private:
  friend void stress(std::initializer_list<Role> roles);

  detail::Team team_;
  void (*destroy_)(void*);
};

/// `threads` threads that each run `body` `calls` times.
template <class Body>
Role role(int threads, int calls, Body&& body) {
  // A named body is used where it is; a temporary is kept for as long as the role.
  struct Holder {
    Body body;
    void operator()() { body(); }
  };
  return {{threads, calls, detail::invoke_body<Holder>, new Holder{std::forward<Body>(body)}},
          detail::delete_body<Holder>};
}

/// Runs all the roles at once, and returns when every thread is done.
STRESSMIN_INLINE void stress(std::initializer_list<Role> roles) {
  if (roles.size() > 0) detail::run_teams(&roles.begin()->team_, roles.size(), sizeof(Role));
  detail::keep_frame();
}

/// Runs `body` `calls` times on each of `threads` threads, and returns when all are done. Each run
/// of `body` is one call. Its picks must describe it fully, because the minimizer may remove it,
/// lower its picks or move it to another thread.
template <class Body>
STRESSMIN_INLINE void stress(int threads, int calls, Body&& body) {
  using Plain = std::remove_reference_t<Body>;
  if constexpr (std::is_function_v<Plain>) {
    stressmin::stress(threads, calls, &body);
  } else {
    const detail::Team team{threads, calls, detail::invoke_body<Plain>,
                            const_cast<std::remove_const_t<Plain>*>(__builtin_addressof(body))};
    detail::run_teams(&team, 1, sizeof team);
    detail::keep_frame();
  }
}

/// A recorded random number in [0, n). Removing other calls does not change it.
STRESSMIN_API int pick(int n);

/// `usual`, unless the settings or `stressmin tune` choose another value from `least` to `most`.
STRESSMIN_API int parameter(const char* name, int usual, int least, int most);

}  // namespace stressmin

#define STRESSMIN_PASTE_(a, b) a##b
#define STRESSMIN_PASTE(a, b) STRESSMIN_PASTE_(a, b)

#define STRESS_TEST(name)                                                                     \
  static void stressmin_body_##name();                                                        \
  static const ::stressmin::detail::Test stressmin_test_##name{#name, stressmin_body_##name}; \
  static void stressmin_body_##name()

/// STRESS_CALL("name", shown...) { ... } names the call in a `stress` body, and marks one
/// removable call anywhere else.
#define STRESS_CALL(...)                                                                           \
  if (!::stressmin::detail::open_call(__VA_ARGS__)) {                                              \
  } else if (const ::stressmin::detail::CallScope STRESSMIN_PASTE(stressmin_call_, __COUNTER__){}; \
             false) {                                                                              \
    __builtin_unreachable();                                                                       \
  } else

/// STRESS_QUIET { ... } is test bookkeeping: no events and no switches.
#define STRESS_QUIET                                                                          \
  if (const ::stressmin::detail::QuietScope STRESSMIN_PASTE(stressmin_quiet_, __COUNTER__){}; \
      false) {                                                                                \
  } else

/// Fails the run, showing the expression and the operands of a comparison.
#define STRESS_CHECK(...)                                                                          \
  do {                                                                                             \
    _Pragma("GCC diagnostic push")                                                                 \
        _Pragma("GCC diagnostic ignored \"-Wparentheses\"") static constexpr ::stressmin::detail:: \
            CheckSource stressmin_source{#__VA_ARGS__, __FILE__, __LINE__};                        \
    ::stressmin::detail::verify(stressmin_source, ::stressmin::detail::Splitter{} <= __VA_ARGS__); \
    _Pragma("GCC diagnostic pop")                                                                  \
  } while (false)

#endif
