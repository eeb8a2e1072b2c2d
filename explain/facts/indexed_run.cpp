#include "explain/facts/indexed_run.hpp"

#include <unordered_set>
#include <utility>

#include "replay/conflict.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kWord = 8;

/// Only so much of a copy or a freed block is compared with the accesses inside it.
constexpr std::uint64_t kMostBytesCompared = 4096;

std::span<const std::uint32_t> between(std::span<const std::uint32_t> events, std::uint32_t begin,
                                       std::uint32_t end) {
  return {std::ranges::lower_bound(events, begin),
          std::ranges::lower_bound(events, std::max(begin, end))};
}

/// Through which object a step learns of other threads' steps, and passes its own on.
struct Channel {
  std::uint64_t object = 0;  // The kernel counts as one.
  bool acquires = false;
  bool releases = false;
};

/// Every atomic counts as ordering, whatever its memory order is.
Channel channel_of(const Event& event) {
  using enum EventKind;
  if (is_system_call(event.kind)) return {0, true, true};
  if (event.kind == wait) return {event.value, false, true};
  if (!is_synchronization(event.kind) || !has_object(event.kind) || acts_on_condition(event.kind))
    return {};
  const bool only_takes = takes_lock(event.kind) || event.kind == reenter;
  return {event.address, event.kind != unlock && event.kind != atomic_store,
          modifies_object(event) && !only_takes};
}

/// The count of a shared_ptr orders its users only with the destructor of its object.
bool counts_references(const Run& run, const Event& event) {
  return event.kind == EventKind::atomic_update && event.call_stack != kNone &&
         std::ranges::any_of(
             run.call_stacks[event.call_stack].library,
             [](const SourceLine& frame) { return file_name(frame.file).starts_with("shared_"); });
}

}  // namespace

IndexedRun::IndexedRun(const Run& run)
    : run_(run), links_(run.events.size()), lasts_(run.threads.size(), kNone), lock_sets_(1) {
  std::vector<std::uint32_t> locks(run.threads.size());
  auto gap = run.gaps.begin();
  for (std::uint32_t index = 0; index < size(); ++index) {
    for (; gap != run.gaps.end() && gap->before <= index; ++gap) std::ranges::fill(locks, 0);
    const Event& event = run.events[index];
    const std::uint32_t previous = std::exchange(lasts_[event.thread], index);
    links_[index] = {previous, kNone, locks[event.thread]};
    if (previous != kNone) links_[previous].next = index;
    if (!has_object(event.kind)) continue;
    by_word_[event.address / kWord].push_back(index);
    if (footprint_of(event).size > kWord) wide_.push_back(index);
    if (accesses_memory(event.kind)) continue;
    if (std::vector<std::uint32_t> held = lock_sets_[locks[event.thread]];
        follow_locks(run, index, held)) {
      locks[event.thread] = held.empty() ? 0 : static_cast<std::uint32_t>(lock_sets_.size());
      if (!held.empty()) lock_sets_.push_back(std::move(held));
    }
  }
}

std::span<const std::uint32_t> IndexedRun::uses_of(std::uint64_t address, std::uint32_t begin,
                                                   std::uint32_t end) const {
  const auto found = by_word_.find(address / kWord);
  return found == by_word_.end() ? std::span<const std::uint32_t>()
                                 : between(found->second, begin, end);
}

std::vector<std::uint32_t> IndexedRun::conflicts_of(const Event& step, std::uint32_t begin,
                                                    std::uint32_t end) const {
  std::vector<std::uint32_t> found;
  if (!has_object(step.kind)) return found;
  const auto add = [&](std::span<const std::uint32_t> events) {
    std::ranges::copy_if(events, std::back_inserter(found), [&](std::uint32_t event) {
      return conflict_in_data(step, run_.events[event]);
    });
  };
  const std::uint64_t bytes =
      std::clamp<std::uint64_t>(footprint_of(step).size, 1, kMostBytesCompared);
  for (std::uint64_t word = step.address / kWord; word <= (step.address + bytes - 1) / kWord;
       ++word)
    add(uses_of(word * kWord, begin, end));
  add(between(wide_, begin, end));
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::uint32_t IndexedRun::lock_at(std::uint32_t event, std::uint64_t lock) const {
  return first_of(locks_at(event), [&](const Event& taken) { return taken.address == lock; });
}

bool IndexedRun::may_be_ordered(std::uint32_t early, std::uint32_t late) const {
  std::vector<bool> knows(run_.threads.size());
  std::unordered_set<std::uint64_t> objects;  // that carry the news of `early`
  knows[run_.events[early].thread] = true;
  auto gap = std::ranges::upper_bound(run_.gaps, early, {}, &Gap::before);
  for (std::uint32_t index = early; index <= late; ++index) {
    if (gap != run_.gaps.end() && gap->before == index) {
      if (!objects.empty()) return true;
      ++gap;
    }
    const Event& event = run_.events[index];
    const Channel channel = counts_references(run_, event) ? Channel() : channel_of(event);
    const bool names_thread = event.value < knows.size();
    if ((channel.acquires && objects.contains(channel.object)) ||
        (event.kind == EventKind::join && names_thread && knows[event.value]))
      knows[event.thread] = true;
    if (!knows[event.thread]) continue;
    if (event.thread == run_.events[late].thread) return true;
    if (channel.releases) objects.insert(channel.object);
    if (event.kind == EventKind::spawn && names_thread) knows[event.value] = true;
  }
  return false;
}

Frames IndexedRun::frames_of(const CallStack& stack, EventKind kind) const {
  if (accesses_memory(kind)) return stack.source;
  if (!wrappers_) wrappers_.emplace(run_);
  return wrappers_->callers_of(stack, kind);
}

Frames IndexedRun::frames_of(std::uint32_t event) const {
  const Event& found = run_.events[event];
  return found.call_stack == kNone ? Frames()
                                   : frames_of(run_.call_stacks[found.call_stack], found.kind);
}

bool conflict_in_data(const Event& a, const Event& b) {
  const auto both = [&](auto has_kind) { return has_kind(a.kind) && has_kind(b.kind); };
  return conflict(a, b) && !both(is_lock_traffic) && !both(is_notify) &&
         !both([](EventKind kind) { return kind == EventKind::wait; });
}

}  // namespace stressmin
