#include "search/analysis/coverage/finished_run.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// Further into a heap block there are only more elements of an array.
constexpr std::uint64_t kLargestOffset = 256;

}  // namespace

void FinishedRun::begin_run() {
  origins_.clear();
  objects_.assign(1, {});
  threads_.clear();
  stretches_.clear();
  notes_.assign(1, {});
  just_woken_.clear();
}

void FinishedRun::add_origin(const Origin& origin) {
  const auto after = std::ranges::lower_bound(origins_, origin.begin, {}, &Origin::begin);
  if (after != origins_.end() && after->begin == origin.begin) {
    *after = origin;
  } else {
    origins_.insert(after, origin);
  }
}

void FinishedRun::add(const IndexedEvent& event) {
  if (event.kind == EventKind::spawn)
    state_of(event.peer).type = static_cast<Name>(event.stack_hash);
  if (event.object != 0) name_object(event);
  notes_.push_back({extend_stretch(event), log_.latest_before_now(event.thread),
                    std::exchange(state_of(event.thread).waker, 0)});
  std::erase_if(just_woken_, [&](ThreadIndex woken) {
    if (state_of(woken).woken_by != event.thread) return false;
    state_of(woken).waker = event.time;
    return notes_.back().has_woken = true;
  });
}

void FinishedRun::add_wake(ThreadIndex waker, ThreadIndex woken) {
  state_of(woken).woken_by = waker;
  just_woken_.push_back(woken);
}

void FinishedRun::end_run(std::span<const std::array<Time, 2>> races) {
  for (const auto& [first, second] : races) notes_[second].ends_race = true;
}

bool FinishedRun::is_access(const IndexedEvent& event) const {
  return accesses_memory(event.kind) && event.visibility != Visibility::quiet &&
         objects_[event.object].only_user == kNone;
}

FinishedRun::ThreadState& FinishedRun::state_of(ThreadIndex thread) {
  if (thread >= threads_.size()) threads_.resize(thread + 1);
  return threads_[thread];
}

void FinishedRun::name_object(const IndexedEvent& event) {
  if (event.object >= objects_.size()) objects_.resize(event.object + 1);
  Object& object = objects_[event.object];
  if (object.only_user != event.thread) object.only_user = kNone;
  if (std::exchange(object.is_named, true)) return;
  auto origin = std::ranges::upper_bound(origins_, event.address, {}, &Origin::begin);
  if (origin == origins_.begin() || event.address >= (--origin)->end) return;
  if (origin->kind == Origin::Kind::local) {
    object.name = mix(state_of(origin->owner).type + origin->name, origin->end - event.address);
    if (origin->owner == event.thread) object.only_user = event.thread;
  } else {
    const std::uint64_t offset = event.address - origin->begin;
    object.name =
        mix(origin->name,
            origin->kind == Origin::Kind::heap ? std::min(offset, kLargestOffset) : offset);
  }
}

std::uint32_t FinishedRun::extend_stretch(const IndexedEvent& event) {
  ThreadState& thread = state_of(event.thread);
  // What is implied knows nothing of calls.
  if (event.visibility != Visibility::implied &&
      std::exchange(thread.call, event.call) != event.call)
    thread.inside = kNone;
  std::uint32_t& index = thread.call == CallTag::outside ? thread.outside : thread.inside;
  if (index == kNone) {
    index = static_cast<std::uint32_t>(stretches_.size());
    stretches_.push_back({scramble(thread.type)});
  }
  Stretch& stretch = stretches_[index];
  if (event.stack_hash == StackHash::any || stretch.steps == stretch.stack_hashes.size())
    return index;
  if (std::ranges::count(stretch.stack_hashes, event.stack_hash) == 0)
    stretch.name += scramble(static_cast<Name>(event.stack_hash));
  stretch.stack_hashes[stretch.steps++] = event.stack_hash;
  return index;
}

}  // namespace stressmin
