#include "monitor/engine/context/thread_context_pool.hpp"

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/context/trap.hpp"
#include "monitor/engine/memory/address_space.hpp"
#include "replay/plan/plan.hpp"

namespace stressmin {
namespace {

/// The unmapped rest of each stride is the guard.
static_assert(kStacksBase + kMaxLiveThreads * kStackStride <= kThreadStorageBase);

/// glibc's control block, its reserve for later libraries, and the least stack it accepts.
constexpr std::size_t kDonorOverhead = 32 * 1024;

std::uintptr_t stack_top(std::uint32_t context) {
  return kStacksBase + (context + std::uintptr_t{1}) * kStackStride;
}

std::size_t storage_stride() {
  std::size_t size = kDonorOverhead;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* total) {
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_TLS) continue;
          *static_cast<std::size_t*>(total) += segment.p_memsz + segment.p_align;
        }
        return 0;
      },
      &size);
  return round_up(size, kPageSize);
}

/// GCC's nested functions need that.
bool asks_for_executable_stacks() {
  const auto asks = [](dl_phdr_info* info, std::size_t /*size*/, void* /*unused*/) -> int {
    return std::ranges::any_of(
        std::span(info->dlpi_phdr, info->dlpi_phnum), [](const ElfW(Phdr) & segment) {
          return segment.p_type == PT_GNU_STACK && (segment.p_flags & PF_X) != 0;
        });
  };
  return ::dl_iterate_phdr(asks, nullptr) != 0;
}

std::size_t real_stack_size() {
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  return round_up(
      std::clamp<std::size_t>(limit.rlim_cur, 8 * kMebibyte, ThreadContextPool::kLargestStack),
      kPageSize);
}

/// Returns where a control block keeps the kernel's id of its thread. glibc publishes this for
/// debuggers, as a width, a count and an offset.
std::uintptr_t tid_offset() {
  static const auto* const description =
      static_cast<const std::uint32_t*>(::dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid"));
  return description == nullptr ? 0 : description[2];
}

pid_t& tid_of(pthread_t handle) { return *reinterpret_cast<pid_t*>(handle + tid_offset()); }

void* donate(void* frame) {
  *static_cast<void**>(frame) = __builtin_frame_address(0);
  cpu::system_call(SYS_exit);
  return nullptr;
}

/// The kernel clears a thread's id when the thread is gone.
void await_exit(pthread_t handle) {
  const std::atomic_ref<pid_t> field(tid_of(handle));
  for (pid_t tid = field; tid != 0; tid = field) {
    cpu::system_call(SYS_futex, {reinterpret_cast<long>(&tid_of(handle)), FUTEX_WAIT, tid});
  }
}

}  // namespace

ThreadContextPool::ThreadContextPool()
    : stride_(storage_stride()),
      default_stack_size_(real_stack_size()),
      runs_code_on_stacks_(asks_for_executable_stacks()) {}

bool ThreadContextPool::prepare(std::uint32_t count) {
  while (prepared() < count) {
    if (!add_context()) return false;
  }
  return true;
}

void ThreadContextPool::adopt_process() {
  if (!cpu::can_trap()) tid_ = static_cast<pid_t>(cpu::system_call(SYS_gettid));
}

Stack ThreadContextPool::renew(std::uint32_t context, std::size_t stack_size, pid_t id) {
  Context& found = contexts_[context];
  const std::uintptr_t top = stack_top(context);
  const std::size_t size = std::max(round_up(stack_size, kPageSize), default_stack_size_);
  if (extend_stack(context, size) == 0) return {};
  copy_cached(reinterpret_cast<void*>(found.image_at + found.reserve), &found.image[found.reserve],
              found.image.size() - found.reserve);
  std::memcpy(found.table_at, found.table.data(), found.table.size());
  // glibc passes this id to system calls, and knows the holders of its own locks by it.
  tid_of(handle_of(context)) = tid_ == 0 ? id : tid_;
  // Stacks that all began at the same offset in their page would fight over the same cache sets.
  return {top - size, top - context % 8 * 320};
}

std::uintptr_t ThreadContextPool::extend_stack(std::uint32_t context, std::size_t size) {
  size = round_up(size, kPageSize);
  std::size_t& mapped = contexts_[context].stack_size;
  const std::uintptr_t low = stack_top(context) - size;
  if (size > mapped && (size > kLargestStack || !map_stack(low, size - mapped))) return 0;
  mapped = std::max(mapped, size);
  return low;
}

bool ThreadContextPool::map_stack(std::uintptr_t low, std::size_t size) const {
  return map_fixed(low, size) &&
         (!runs_code_on_stacks_ ||
          cpu::system_call(SYS_mprotect, {static_cast<long>(low), static_cast<long>(size),
                                          PROT_READ | PROT_WRITE | PROT_EXEC}) == 0);
}

void ThreadContextPool::clear_id(std::uint32_t context) const { tid_of(handle_of(context)) = tid_; }

void ThreadContextPool::renew_reserve(std::uint32_t context) {
  std::memcpy(reinterpret_cast<void*>(contexts_[context].image_at), contexts_[context].image.data(),
              contexts_[context].reserve);
}

std::uint32_t ThreadContextPool::context_of(pthread_t handle) const {
  const std::uintptr_t offset = handle - first_handle_;
  if (offset % stride_ != 0 || offset / stride_ >= kMaxLiveThreads) return kNone;
  return static_cast<std::uint32_t>(offset / stride_);
}

std::uint32_t ThreadContextPool::context_with_storage_at(std::uintptr_t address) const {
  const std::uintptr_t offset = address - kThreadStorageBase;
  return offset < contexts_.size() * stride_ ? static_cast<std::uint32_t>(offset / stride_) : kNone;
}

Stack ThreadContextPool::room_for_stack(std::uint32_t context) {
  return {kStacksBase + context * kStackStride, kStacksBase + (context + 1) * kStackStride};
}

AddressRange ThreadContextPool::storage_of(std::uint32_t context) const {
  return {contexts_[context].image_at, handle_of(context)};
}

bool ThreadContextPool::add_context() {
  const cpu::TrapPause pause;
  const std::uint32_t index = prepared();
  const std::uintptr_t block = kThreadStorageBase + index * stride_;
  if (tid_offset() == 0 || !map_fixed(block, stride_) ||
      !map_stack(stack_top(index) - default_stack_size_, default_stack_size_)) {
    return false;
  }
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, reinterpret_cast<void*>(block), stride_);
  pthread_t handle{};
  void* frame = nullptr;
  const int error = ::pthread_create(&handle, &attributes, donate, &frame);
  ::pthread_attr_destroy(&attributes);
  if (error != 0) return false;
  await_exit(handle);

  if (index == 0) first_handle_ = handle;
  const std::span<std::byte> table = cpu::module_storage_table(handle);
  std::uintptr_t lowest = handle;
  for (const std::uintptr_t word : std::span(reinterpret_cast<const std::uintptr_t*>(table.data()),
                                             table.size() / sizeof handle)) {
    if (word >= reinterpret_cast<std::uintptr_t>(frame)) lowest = std::min(lowest, word);
  }
  contexts_.push_back(
      {.image_at = reinterpret_cast<std::uintptr_t>(frame),
       .image = {static_cast<std::byte*>(frame), reinterpret_cast<std::byte*>(block + stride_)},
       .reserve = lowest - reinterpret_cast<std::uintptr_t>(frame),
       .table_at = table.data(),
       .table = {table.begin(), table.end()},
       .stack_size = default_stack_size_});
  return true;
}

}  // namespace stressmin
