#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "monitor/kernel/system_call.hpp"

// Every interposer has the same shape: on a thread of the test it becomes an engine operation, and
// anywhere else it passes the call on, so that a program started directly runs as it always did.

/// Defines a function that takes the place of the C library's.
#define STRESSMIN_EXPORT extern "C" __attribute__((visibility("default")))

/// The function of this name that the program would have called without stressmin.
#define REAL(name) reinterpret_cast<decltype(&(name))>(next_definition<#name>())

namespace stressmin {

template <std::size_t Size>
struct SymbolName {
  // NOLINTNEXTLINE(google-explicit-constructor): a string literal has to convert to it
  consteval SymbolName(const char (&name)[Size]) { std::copy_n(name, Size, text.begin()); }
  std::array<char, Size> text{};
};

/// One of the functions that REAL stands for.
struct NextDefinition {
  void* find();
  bool enlist();

  const char* name;
  std::atomic<void*> address = nullptr;
  NextDefinition* previous = nullptr;
};

template <SymbolName Name>
struct NextDefinitionOf {
  static inline constinit NextDefinition definition{Name.text.data()};
  static inline const bool is_listed = definition.enlist();
};

template <SymbolName Name>
void* next_definition() {
  static_cast<void>(&NextDefinitionOf<Name>::is_listed);
  void* known = NextDefinitionOf<Name>::definition.address.load(std::memory_order_relaxed);
  return known != nullptr ? known : NextDefinitionOf<Name>::definition.find();
}

/// A server calls this once. In a run, dlsym could have to wait for a thread that is in dlopen.
void find_all_definitions();

/// Makes a system call through the model. Returns minus the error on failure.
[[gnu::always_inline]] inline long model(long number, bool is_cancellation_point,
                                         auto... arguments) {
  kernel::SystemCall call{*this_thread,
                          number,
                          {kernel::as_argument(arguments)...},
                          Caller::here(),
                          is_cancellation_point};
  return kernel::dispatch(call);
}

/// This is set once a constructor has shown that some code has the compiler's hooks.
inline constinit bool has_hooked_library = false;

/// Turns the result of a system call into that of a function of libc.
long with_errno_of(long result);

/// Turns an error code into the convention of functions that set errno and return -1.
int with_errno(int error);

}  // namespace stressmin
