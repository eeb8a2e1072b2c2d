#include "monitor/thread_table.hpp"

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
  free_slots_.clear();
}

Thread* ThreadTable::owner_of_stack(std::uintptr_t address) const {
  Thread* owner = occupant_of(Slots::slot_with_stack_at(address));
  return owner == &absent_ ? nullptr : owner;
}

Thread* ThreadTable::owner_of(std::uintptr_t address) const {
  const std::uint32_t slot = slots_.slot_with_storage_at(address);
  if (slot == kNone) return owner_of_stack(address);
  return occupant_of(slot) == &absent_ ? nullptr : occupant_of(slot);
}

ThreadTable::Vacancy ThreadTable::take_slot() {
  if (count() == kNone - 2) return {.fault = Fault::too_many_threads_started};
  if (!free_slots_.empty()) {
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_.renew_reserve(slot);
    return {.slot = slot, .was_used = true};
  }
  if (occupants_.size() == kMaxLiveThreads) return {.fault = Fault::too_many_threads_alive};
  occupants_.push_back(nullptr);
  const auto needed = static_cast<std::uint32_t>(occupants_.size());
  if (needed > slots_.prepared()) {
    vitals_.slots_needed = std::max(vitals_.slots_needed, needed);
    const HomeStorage home;
    if (!slots_.prepare(needed)) return {.fault = Fault::no_room_for_thread};
  }
  return {.slot = needed - 1};
}

Thread& ThreadTable::add(std::uint32_t slot) {
  Thread& thread = take_storage();
  std::destroy_at(&thread);
  new (&thread) Thread{
      .index = count(), .slot = slot, .live_position = static_cast<std::uint32_t>(live_.size())};
  thread.alive.close(thread.index);
  by_index_.push_back(&thread);
  live_.push_back(&thread);
  occupants_[slot] = &thread;
  return thread;
}

void ThreadTable::note_finished(const Thread& thread) {
  live_[thread.live_position] = live_.back();
  live_.back()->live_position = thread.live_position;
  live_.pop_back();
}

void ThreadTable::release(std::uint32_t slot) {
  if (occupants_[slot] != &absent_) retired_.push_back(occupants_[slot]);
  occupants_[slot] = nullptr;
  free_slots_.push_back(slot);
}

bool ThreadTable::is_consistent() const {
  for (std::size_t position = 0; position < live_.size(); ++position) {
    const Thread* thread = live_[position];
    if (thread->live_position != position || thread->finished() ||
        occupant_of(thread->slot) != thread)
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
