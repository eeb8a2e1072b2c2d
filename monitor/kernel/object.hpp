#pragma once

#include <string>
#include <string_view>

#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {

/// Something of the kernel's that threads meet at, such as a pipe or a port. Its address follows
/// from its name, so it is the same in every run.
class Object {
 public:
  /// So many addresses are the object's own.
  static constexpr std::size_t kSize = 128;

  /// This is what the calls act on that have no object of their own.
  Object() : Object("a descriptor") {}
  explicit Object(std::string name);

  /// Makes one such as "pipe#3", which has no past with any earlier one of that name.
  static Object fresh(std::string_view kind, int descriptor);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns the address for a step, and makes sure that a report can name it.
  [[nodiscard]] const void* address() const;

  /// What a thread has done before it releases is ordered before what follows an acquire.
  void release(const Thread& self, std::size_t part = 0) const;
  void acquire(const Thread& self, std::size_t part = 0) const;

 private:
  std::string name_;
  const char* address_;
};

/// Makes a step of a call that has no kind of event of its own, with `act` inside it.
long in_plain_step(SystemCall& call, long (*act)(SystemCall&));

/// Ends the step of a system call, and returns `result`.
long emit_result(Thread& self, long result);

}  // namespace stressmin::kernel
