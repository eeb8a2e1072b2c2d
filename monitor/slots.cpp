#include "monitor/slots.hpp"

#include <link.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "monitor/address_space.hpp"
#include "monitor/cpu.hpp"
#include "trace/plan.hpp"

namespace stressmin {
namespace {

/// The unmapped rest of each stride is the guard.
constexpr std::size_t kStackStride = 256 * kMebibyte;
static_assert(kStacksBase + kMaxLiveThreads * kStackStride <= kThreadStorageBase);

/// glibc's control block, its reserve for later libraries, and the least stack it accepts.
constexpr std::size_t kDonorOverhead = 32 * 1024;

std::uintptr_t stack_top(std::uint32_t slot) {
  return kStacksBase + (slot + std::uintptr_t{1}) * kStackStride;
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

std::size_t real_stack_size() {
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  return round_up(std::clamp<std::size_t>(limit.rlim_cur, 8 * kMebibyte, Slots::kLargestStack),
                  kPageSize);
}

struct Donation {
  std::uintptr_t frame = 0;
  std::atomic<pid_t*> tid_field = nullptr;
};

void* donate(void* argument) {
  auto& donation = *static_cast<Donation*>(argument);
  donation.frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  // The control block is private to glibc, but the one word that holds our id is easy to find.
  const auto tid = static_cast<pid_t>(cpu::system_call(SYS_gettid));
  auto* field = reinterpret_cast<pid_t*>(cpu::thread_pointer());
  while (*field != tid) ++field;
  donation.tid_field = field;
  cpu::system_call(SYS_exit);
  return nullptr;
}

/// The kernel clears a thread's id field when the thread is gone.
void await_exit(Donation& donation) {
  while (donation.tid_field == nullptr) cpu::system_call(SYS_sched_yield);
  const std::atomic_ref<pid_t> field(*donation.tid_field);
  for (pid_t tid = field; tid != 0; tid = field) {
    cpu::system_call(SYS_futex,
                     {reinterpret_cast<long>(donation.tid_field.load()), FUTEX_WAIT, tid});
  }
}

}  // namespace

Slots::Slots() : stride_(storage_stride()), default_stack_size_(real_stack_size()) {}

bool Slots::prepare(std::uint32_t count) {
  while (prepared() < count) {
    if (!add_slot()) return false;
  }
  return true;
}

void Slots::adopt_process() { tid_ = static_cast<pid_t>(cpu::system_call(SYS_gettid)); }

Stack Slots::renew(std::uint32_t slot, std::size_t stack_size) {
  Slot& found = slots_[slot];
  const std::uintptr_t top = stack_top(slot);
  const std::size_t size = std::max(round_up(stack_size, kPageSize), default_stack_size_);
  if (size > found.stack_size) {
    if (size > kLargestStack || !map_fixed(top - size, size - found.stack_size)) return {};
    found.stack_size = size;
  }
  std::memcpy(reinterpret_cast<void*>(found.image_at), found.image.data(), found.image.size());
  std::memcpy(found.table_at, found.table.data(), found.table.size());
  // With one id for all, whatever glibc does to "the thread" it does to this process, and its
  // recursive internal locks never block one fiber on another.
  *reinterpret_cast<pid_t*>(handle_of(slot) + tid_offset_) = tid_;
  // Stacks that all began at the same offset in their page would fight over the same cache sets.
  return {top - size, top - slot % 8 * 320};
}

std::uint32_t Slots::slot_of(pthread_t handle) const {
  const std::uintptr_t offset = handle - first_handle_;
  if (offset % stride_ != 0 || offset / stride_ >= kMaxLiveThreads) return kNone;
  return static_cast<std::uint32_t>(offset / stride_);
}

std::uint32_t Slots::slot_with_stack_at(std::uintptr_t address) {
  const std::uintptr_t slot = (address - kStacksBase) / kStackStride;
  return slot < kMaxLiveThreads ? static_cast<std::uint32_t>(slot) : kNone;
}

Stack Slots::storage_of(std::uint32_t slot) const {
  return {slots_[slot].image_at, handle_of(slot)};
}

bool Slots::add_slot() {
  const std::uint32_t index = prepared();
  const std::uintptr_t block = kThreadStorageBase + index * stride_;
  if (!map_fixed(block, stride_) ||
      !map_fixed(stack_top(index) - default_stack_size_, default_stack_size_)) {
    return false;
  }
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, reinterpret_cast<void*>(block), stride_);
  pthread_t handle{};
  Donation donation;
  const int error = ::pthread_create(&handle, &attributes, donate, &donation);
  ::pthread_attr_destroy(&attributes);
  if (error != 0) return false;
  await_exit(donation);

  if (index == 0) first_handle_ = handle;
  tid_offset_ = reinterpret_cast<std::byte*>(donation.tid_field.load()) -
                reinterpret_cast<std::byte*>(handle);
  const std::span<std::byte> table = cpu::module_storage_table(handle);
  slots_.push_back({.image_at = donation.frame,
                    .image = {reinterpret_cast<std::byte*>(donation.frame),
                              reinterpret_cast<std::byte*>(block + stride_)},
                    .table_at = table.data(),
                    .table = {table.begin(), table.end()},
                    .stack_size = default_stack_size_});
  return true;
}

}  // namespace stressmin
