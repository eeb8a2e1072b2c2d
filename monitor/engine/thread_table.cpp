#include "monitor/engine/thread_table.hpp"

#include <algorithm>

#include "trace/limits.hpp"

namespace stressmin {
namespace {

/// From so many threads on, a new one takes the memory of one that is gone.
constexpr std::size_t kThreadsBeforeReuse = 1024;

}  // namespace

void ThreadTable::clear() {
  stored_ = 0;
  by_index_.clear();
  retired_.clear();
  live_.clear();
  occupants_.clear();
  free_contexts_.clear();
}

Thread* ThreadTable::owner_of_stack(std::uintptr_t address) const {
  Thread* owner = occupant_of(ThreadContextPool::context_with_stack_at(address));
  return owner == &absent_ ? nullptr : owner;
}

Thread* ThreadTable::owner_of(std::uintptr_t address) const {
  const std::uint32_t context = contexts_.context_with_storage_at(address);
  if (context == kNone) return owner_of_stack(address);
  return occupant_of(context) == &absent_ ? nullptr : occupant_of(context);
}

ThreadTable::ContextGrant ThreadTable::take_context() {
  if (count() == kNone - 2) return {.fault = Fault::too_many_threads_started};
  if (!free_contexts_.empty()) {
    const std::uint32_t context = free_contexts_.back();
    free_contexts_.pop_back();
    contexts_.renew_reserve(context);
    return {.context = context, .was_used = true};
  }
  if (occupants_.size() == kMaxLiveThreads) return {.fault = Fault::too_many_threads_alive};
  occupants_.push_back(nullptr);
  const auto needed = static_cast<std::uint32_t>(occupants_.size());
  if (needed > contexts_.prepared()) {
    status_.contexts_needed = std::max(status_.contexts_needed, needed);
    const HomeStorage home;
    if (!contexts_.prepare(needed)) return {.fault = Fault::no_room_for_thread};
  }
  return {.context = needed - 1};
}

Thread& ThreadTable::add(std::uint32_t context) {
  Thread& thread = take_storage();
  Look look = std::move(thread.loop.look);
  look.steps.clear();
  std::destroy_at(&thread);
  new (&thread) Thread{.index = count(),
                       .context = context,
                       .live_position = static_cast<std::uint32_t>(live_.size())};
  thread.loop.look = std::move(look);
  thread.alive.close(thread.index);
  by_index_.push_back(&thread);
  live_.push_back(&thread);
  occupants_[context] = &thread;
  return thread;
}

void ThreadTable::note_finished(const Thread& thread) {
  live_[thread.live_position] = live_.back();
  live_.back()->live_position = thread.live_position;
  live_.pop_back();
}

void ThreadTable::release(std::uint32_t context) {
  if (occupants_[context] != &absent_) retired_.push_back(occupants_[context]);
  occupants_[context] = nullptr;
  free_contexts_.push_back(context);
}

void ThreadTable::keep_only(Thread& thread) {
  has_forked_ = true;
  for (Thread*& occupant : occupants_) {
    if (occupant != nullptr && occupant != &thread) occupant = &absent_;
  }
  // It becomes the main thread, unless a lock knows it by its old index.
  if (!thread.holds_locks()) thread.index = kMainThread;
  retired_.clear();
  by_index_.assign(thread.index + 1, &absent_);
  by_index_.back() = &thread;
  live_ = {&thread};
  thread.live_position = 0;
}

bool ThreadTable::is_consistent() const {
  for (std::size_t position = 0; position < live_.size(); ++position) {
    const Thread* thread = live_[position];
    if (thread->live_position != position || thread->finished() ||
        occupant_of(thread->context) != thread)
      return false;
  }
  return true;
}

Thread& ThreadTable::take_storage() {
  if (stored_ >= kThreadsBeforeReuse && !retired_.empty()) {
    Thread& thread = *retired_.back();
    retired_.pop_back();
    by_index_[thread.index] = &absent_;
    return thread;
  }
  if (stored_ == storage_.size()) storage_.push_back(std::make_unique<Thread>());
  return *storage_[stored_++];
}

}  // namespace stressmin
