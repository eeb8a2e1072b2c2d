#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <vector>
#include "monitor/engine/memory/address_space.hpp"
#include "trace/identity.hpp"
#include "trace/limits.hpp"

namespace stressmin {

using Stack = AddressRange;

/// The stack and the thread-local storage for each thread that can be alive at once.
///
/// The storage is real. A real thread, the donor, is started on memory that we supply, and leaves
/// at once by a bare exit system call, so that glibc tears nothing down. What it leaves behind is
/// a complete control block with initialized thread-locals. A copy of that is written back for
/// each new thread in the context, which gives it `thread_local`, `errno`, `pthread_self` and
/// exception state of its own. No real thread remains, so nothing slows `fork` down.
class ThreadContextPool {
 public:
  static constexpr std::size_t kLargestStack = std::size_t{255} << 20;

  ThreadContextPool();

  /// Makes the first `count` slots ready. Must run on the home thread's storage.
  [[nodiscard]] bool prepare(std::uint32_t count);
  [[nodiscard]] std::uint32_t prepared() const {
    return static_cast<std::uint32_t>(contexts_.size());
  }

  /// To be called in the child of a fork.
  void adopt_process();

  /// Gives the context fresh thread-locals and at least `stack_size` bytes of stack. The stack is
  /// empty if that much cannot be mapped.
  Stack renew(std::uint32_t context, std::size_t stack_size, pid_t id);

  /// Lets the context's stack hold `size` bytes. Returns its lowest address, or 0 if it cannot.
  std::uintptr_t extend_stack(std::uint32_t context, std::size_t size);

  /// Marks the thread as gone, as the kernel does for glibc.
  void clear_id(std::uint32_t context) const;

  /// Renews the thread-locals of libraries that are loaded later. Only a run that has
  /// loaded one can have used those, and it is the last of its process.
  void renew_reserve(std::uint32_t context);

  /// On x86-64 this is also the thread pointer.
  [[nodiscard]] pthread_t handle_of(std::uint32_t context) const {
    return first_handle_ + context * stride_;
  }

  /// Returns the context that a handle belongs to, or kNone.
  [[nodiscard]] std::uint32_t context_of(pthread_t handle) const;

  /// Returns the context whose stack holds an address, or kNone.
  [[nodiscard, gnu::always_inline]] static std::uint32_t context_with_stack_at(
      std::uintptr_t address) {
    const std::uintptr_t context = (address - kStacksBase) / kStackStride;
    return context < kMaxLiveThreads ? static_cast<std::uint32_t>(context) : kNone;
  }

  [[nodiscard]] std::uint32_t context_with_storage_at(std::uintptr_t address) const;

  /// Returns the addresses that a context's stack can have.
  [[nodiscard]] static Stack room_for_stack(std::uint32_t context);

  /// Returns the addresses of a context's thread-locals.
  [[nodiscard]] AddressRange storage_of(std::uint32_t context) const;

  /// Returns those that `renew` writes, which include glibc's control block.
  [[nodiscard]] AddressRange storage_in_use(std::uint32_t context) const {
    const Context& found = contexts_[context];
    return {found.image_at + found.reserve, found.image_at + found.image.size()};
  }

 private:
  struct Context {
    std::uintptr_t image_at = 0;
    std::vector<std::byte> image;
    std::size_t reserve = 0;  // the bytes at the start of the image that no module uses yet
    std::byte* table_at = nullptr;
    std::vector<std::byte> table;
    std::size_t stack_size = 0;
  };

  bool add_context();
  [[nodiscard]] bool map_stack(std::uintptr_t low, std::size_t size) const;

  std::vector<Context> contexts_;
  std::size_t stride_;
  std::size_t default_stack_size_;
  bool runs_code_on_stacks_;
  pthread_t first_handle_ = 0;
  pid_t tid_ = 0;  // for all threads, where their own ids would reach the kernel
};

}  // namespace stressmin
