#include "search/dpor/step_log.hpp"

#include <algorithm>
#include <bit>

#include "trace/generated.hpp"

namespace stressmin::dpor {
namespace {

using enum Touch::Mode;

/// Each kind of state that is not in memory has a range of addresses of its own.
enum Space : std::uint8_t {
  kMemory,
  kLocks,
  kQueues,       // of conditions and futexes, and of the seq_cst loads of an atomic
  kThreadTable,  // The order of spawns settles ids and stacks.
  kKernel,
  kLibraries,
  kFreeLists,
  kCalls,    // A generated test is judged by which calls have returned before others began.
  kSeqCst,   // The order of seq_cst fences and operations.
  kStores,   // All stores so far, for a thread that learns them.
  kCompany,  // Whether any other thread is alive.
};

constexpr std::uint64_t in_space(Space space, std::uint64_t address = 0) {
  constexpr int kAddressBits = 56;
  return std::uint64_t{space} << kAddressBits | address % (std::uint64_t{1} << kAddressBits);
}

/// These classes are coarser than the heap's own, which only makes more steps dependent.
std::uint32_t size_class_of(std::uint64_t size) {
  return static_cast<std::uint32_t>(std::bit_width((std::max<std::uint64_t>(size, 1) - 1) / 16));
}

bool has(const AnalysisEvent& event, unsigned flags) { return (event.flags & flags) != 0; }

constexpr std::size_t kUsualSteps = 256;

/// What a thread does alone has no place, so its object stands for it among the special places.
/// That of a spawn is 0.
LocationId place_of_object(std::uint64_t address) {
  return LocationId{static_cast<std::uint32_t>(mix(kCompany, address))};
}

}  // namespace

StepLog::StepLog(const Plan& plan)
    : plan_(plan),
      is_generated_(generated::objects_of(plan.scenario) != nullptr),
      reuses_blocks_(Scenario::reuses_blocks(plan.scenario.seed)),
      locks_(1),
      atomics_(1),
      stores_(1) {
  steps_.reserve(kUsualSteps);
  touches_.reserve(2 * kUsualSteps);
  steps_.resize(2);
}

void StepLog::add_thread() { lives_.push_back({.spawned_at = lives_.empty() ? 0 : size()}); }

void StepLog::begin_step(Step step, const Operation& operation) {
  Life& life = lives_[step.thread];
  const StepNumber woken_at = std::exchange(life.woken_at, 0);
  const bool is_timed = (operation.awaits & kAwaitsDeadline) != 0;
  const bool may_end_early = is_timed && plan_.scenario.nondeterminism.early_timeouts;
  const bool has_expired =
      is_timed && (operation.kind == EventKind::timeout ||
                   (woken_at == 0 && (operation.awaits & ~kAwaitsDeadline) != kAwaitsObject));
  depends_on_timing_ |= may_end_early || has_expired;
  step.first_touch = static_cast<std::uint32_t>(touches_.size());
  step.cause = life.latest == 0 ? life.spawned_at : 0;
  (may_end_early ? step.waker : step.cause) += woken_at;
  if (has_expired && !may_end_early) {
    step.follows_all = step.is_forced;
    step.cause = step.is_forced ? std::exchange(last_jump_, size() + 1) : last_jump_;
  }
  if ((operation.kind == EventKind::signal || operation.kind == EventKind::cancelled) &&
      (steps_[last_interrupt_].enabled & mask_of(step.thread)) == 0)
    step.cause = last_interrupt_;
  if ((operation.awaits & kAwaitsObject) != 0 && operation.address != 0 && !has_expired) {
    const Lock& lock = lock_at(operation.address);
    step.lock = may_end_early ? 0 : in_space(kLocks, operation.address);
    step.rival = operation.kind == EventKind::lock_shared ? lock.last_free_to_read : lock.last_free;
  }
  steps_.push_back(step);
  life.latest = size();
  if (!may_end_early) return;
  if ((operation.awaits & kAwaitsWake) != 0) {
    touch(in_space(kQueues, life.queue), write);
  } else if ((operation.awaits & kAwaitsObject) != 0) {
    touch(in_space(kLocks, operation.address), read);
  }
}

void StepLog::end_step(const Threads& threads) {
  const std::uint64_t now = threads.stack_pointer();
  if (now == 0) return;
  const std::uint64_t before = std::exchange(lives_[threads.running()].stack_pointer, now);
  if (before != 0 && before < now) touch(before, pop, static_cast<std::uint32_t>(now - before));
}

void StepLog::add_event(const AnalysisEvent& event, const Threads& threads) {
  // What a thread does once it has joined all others can race with nothing.
  if (event.visibility == Visibility::alone && joins_ + 1 == lives_.size()) return;
  ++steps_.back().events;
  if (event.visibility == Visibility::implied) {
    add_implied(event);
  } else if (accesses_memory(event.kind)) {
    add_access(event, threads);
  } else {
    add_other(event, threads);
  }
  if (plan_.scenario.memory != MemoryModel::sc) add_need_for_company(event, threads);
  if (!has(event, kLearnsAll)) return;
  has_learned_all_ = true;
  touch(in_space(kStores), read);
}

bool StepLog::add_library_call() {
  if (joins_ + 1 >= lives_.size()) return false;
  // A generated test makes such calls for itself around each of the class's.
  if (!is_generated_) touch(in_space(kLibraries), write);
  return true;
}

void StepLog::add_event_of_set_up(const AnalysisEvent& event) {
  if (takes_lock(event.kind) || event.kind == EventKind::reenter || event.kind == EventKind::unlock)
    add_lock_use(event);
}

void StepLog::add_other(const AnalysisEvent& event, const Threads& threads) {
  if (is_system_call(event.kind)) return touch(in_space(kKernel), write);
  switch (event.kind) {
    case EventKind::spawn:
      if (event.thread == kMainThread) heap_of_main_ = {};
      return touch(in_space(kThreadTable), write);
    case EventKind::join:
      if (!threads.finished(event.peer)) return;
      ++joins_;
      joined_ |= mask_of(event.peer);
      steps_.back().cause = lives_[event.peer].latest;
      return;
    case EventKind::call_begin:
    case EventKind::call_end:
      if (is_generated_) touch(in_space(kCalls), event.kind == EventKind::call_end ? add : read);
      return;
    case EventKind::lock:
    case EventKind::lock_shared:
    case EventKind::try_lock:
    case EventKind::reenter:
    case EventKind::unlock: touch(event.address, read); return add_lock_use(event);
    case EventKind::acquire:
    case EventKind::release:
      touch(event.address, has(event, kFailed) ? read : write);
      return add_lock_use(event);
    case EventKind::wait:
      touch(event.address, read, sizeof(std::uint32_t));
      lives_[event.thread].queue = event.address;
      if (!has(event, kFailed)) touch(in_space(kQueues, event.address), write);
      return;
    case EventKind::notify:
    case EventKind::notify_all:
      touch(event.address, read);
      return touch(in_space(kQueues, event.address),
                   std::ranges::count(lives_, size(), &Life::woken_at) > 0 ? write : read);
    case EventKind::fence:
      if (event.is_modelled && event.order == MemoryOrder::seq_cst) touch(in_space(kSeqCst), write);
      return;
    case EventKind::free: return add_free(event, threads);
    case EventKind::kill:
    case EventKind::cancel:
      last_interrupt_ = size();
      depends_on_timing_ = true;
      return touch(0, write, Touch::kEverything);
    default:
      if (has_object(event.kind)) touch(in_space(kMemory, event.address), write);
  }
}

void StepLog::add_access(const AnalysisEvent& event, const Threads& threads) {
  // In the memory model, an update that changes no value is still one more store.
  const bool reads = only_reads(event.kind) || has(event, kFailed) ||
                     (has(event, kUnchanged) && !event.is_modelled);
  touch(event.address, reads ? read : write, std::clamp(event.size, 1U, Touch::kEverything - 1));
  if (const ThreadIndex owner = threads.owner_of_stack(event.address);
      owner != kNone && owner != event.thread)
    shared_stack_words_.insert(event.address / 8 * 8);
  if (event.is_modelled) add_weak_access(event);
}

void StepLog::add_weak_access(const AnalysisEvent& event) {
  const std::uint32_t number = atomic_at(event.address);
  Atomic& atomic = atomics_[number];
  const bool stores = event.kind != EventKind::atomic_load && !has(event, kFailed);
  if (event.order == MemoryOrder::seq_cst) {
    touch(in_space(kSeqCst), read);
    // Once a seq_cst load has seen a weaker store, no later one can miss that.
    if (atomic.has_weak_stores) touch(in_space(kQueues, event.address), write);
  } else {
    atomic.has_weak_orders = true;
    atomic.has_weak_stores |= stores;
  }
  if (!stores || event.kind == EventKind::atomic_store) atomic.may_lag |= mask_of(event.thread);
  if (!stores) return;
  atomic.writers |= mask_of(event.thread);
  atomic.is_out_of_order |= event.lag != 0;
  // The complement keeps a store from being taken for a poll at the same place.
  const LocationId place{~static_cast<std::uint32_t>(event.location_id)};
  stores_.push_back({size(), atomic.last_store, number, place});
  atomic.last_store = static_cast<std::uint32_t>(stores_.size() - 1);
  if (is_special(place)) touch(in_space(kStores), add);
}

/// A thread that is the only one alive sees every store, and so do the threads that it spawns. To
/// miss a store, its step has to come before the end of the others.
void StepLog::add_need_for_company(const AnalysisEvent& event, const Threads& threads) {
  if (event.kind == EventKind::finish) return touch(in_space(kCompany), add);
  const bool spawns = event.kind == EventKind::spawn;
  if (!spawns && !is_atomic_access(event.kind)) return;
  if (event.thread != kMainThread && !threads.finished(kMainThread)) return;
  const LocationId place = place_of_object(spawns ? 0 : event.address);
  if (is_special(place)) return touch(in_space(kCompany), read);

  const ThreadMask unjoined = ~joined_ & ~mask_of(event.thread);
  if (spawns) {
    for (ThreadIndex thread = 0; thread < threads.count(); ++thread) {
      if (thread != event.thread && thread != event.peer && !threads.finished(thread)) return;
    }
    ended_before_a_spawn_ |= unjoined & (mask_of(event.peer) - 1);
  } else if (event.visibility == Visibility::alone) {
    const Atomic& atomic = atomics_[atomic_at(event.address)];
    if ((atomic.writers & unjoined) != 0 &&
        (event.order != MemoryOrder::seq_cst || atomic.has_weak_stores) &&
        std::ranges::count(lonely_places_, place) == 0)
      lonely_places_.push_back(place);
  }
}

void StepLog::add_lock_use(const AnalysisEvent& event) {
  Lock& lock = lock_at(event.address);
  const bool failed = has(event, kFailed);
  const bool is_semaphore = event.kind == EventKind::acquire || event.kind == EventKind::release;
  const bool had_permits = event.kind == EventKind::acquire ? !failed : has(event, kUnchanged);
  const bool was_free_to_read = is_semaphore ? had_permits : lock.writers == 0;
  if (was_free_to_read) lock.last_free_to_read = size();
  if (was_free_to_read && lock.readers == 0) lock.last_free = size();
  touch(in_space(kLocks, event.address), failed && !was_free_to_read ? read : write);
  if (failed || is_semaphore) return;
  if (event.kind != EventKind::unlock) {
    ++(event.kind == EventKind::lock_shared || has(event, kShared) ? lock.readers : lock.writers);
  } else if (std::uint32_t& holders = lock.writers > 0 ? lock.writers : lock.readers; holders > 0) {
    --holders;
  }
}

void StepLog::add_implied(const AnalysisEvent& event) {
  if (event.kind == EventKind::lock || event.kind == EventKind::unlock) return add_lock_use(event);
  touch(in_space(kMemory, event.address), event.kind == EventKind::acquire ? read : write);
}

void StepLog::add_free(const AnalysisEvent& event, const Threads& threads) {
  touch(event.address, write, std::clamp(event.size, 1U, Touch::kEverything - 1));
  if (event.thread == kMainThread ? joins_ > 0 : event.address == threads.argument_of(event.thread))
    return;
  heap_use_of(event.thread).freed |= std::uint64_t{1} << size_class_of(event.size);
  if (!reuses_blocks_) return;
  freed_blocks_.insert(event.address);
  touch(in_space(kFreeLists, size_class_of(event.size)), write);
}

void StepLog::add_allocation(std::uint64_t address, std::uint64_t size) {
  if (joins_ + 1 >= lives_.size()) return;
  heap_use_of(steps_.back().thread).allocated |= std::uint64_t{1} << size_class_of(size);
  if (reuses_blocks_)
    touch(in_space(kFreeLists, size_class_of(size)), freed_blocks_.at(address) != 0 ? write : read);
}

void StepLog::add_choice(const OpenChoice& choice, std::uint32_t number,
                         const Operation& operation) {
  InnerChoice& added = choices_.emplace_back(InnerChoice{size(), number, choice.options});
  if (choice.kind != OpenChoice::Kind::weak) return;
  const Atomic& atomic = atomics_[atomic_at(operation.address)];
  if (atomic.is_out_of_order) return;
  std::uint32_t store = atomic.last_store;
  for (std::uint32_t option = 1, lag = 1; option < choice.options; ++option) {
    for (; lag < choice.lags[option]; ++lag) store = stores_[store].previous;
    added.missed[option] = stores_[store].step;
  }
}

void StepLog::add_pending_steps(const Threads& threads) {
  for (ThreadIndex thread = 0; thread < std::min(this->threads(), kMostDporThreads); ++thread) {
    if (threads.finished(thread) || threads.enabled(thread)) continue;
    const Operation& operation = threads.pending(thread);
    depends_on_timing_ |= (operation.awaits & kAwaitsDeadline) != 0;
    const bool is_unwoken = (operation.awaits & kAwaitsWake) != 0 && lives_[thread].woken_at == 0;
    if ((operation.awaits & kAwaitsObject) != 0 && operation.address != 0 && !is_unwoken)
      begin_step({.thread = thread, .is_pending = true}, operation);
  }
}

std::span<const Touch> StepLog::touches_of(StepNumber step) const {
  const std::size_t end = step == size() ? touches_.size() : steps_[step + 1].first_touch;
  return std::span(touches_).first(end).subspan(steps_[step].first_touch);
}

std::vector<LocationId> StepLog::missing_places() const {
  std::vector<LocationId> places = lonely_places_;
  if (std::ranges::any_of(atomics_, [&](const Atomic& atomic) {
        return atomic.has_weak_orders && (atomic.writers & ended_before_a_spawn_) != 0;
      }))
    places.push_back(place_of_object(0));
  if (!has_learned_all_) return places;
  for (const Store& store : std::span(stores_).subspan(1)) {
    const Atomic& atomic = atomics_[store.atomic];
    if (atomic.has_weak_orders && (atomic.may_lag & ~mask_of(steps_[store.step].thread)) != 0 &&
        !is_special(store.location_id) && std::ranges::count(places, store.location_id) == 0)
      places.push_back(store.location_id);
  }
  return places;
}

void StepLog::touch(std::uint64_t address, Touch::Mode mode, std::uint32_t size) {
  const Touch added{address, size, mode};
  if (touches_.size() == steps_.back().first_touch || touches_.back() != added)
    touches_.push_back(added);
}

bool StepLog::is_special(LocationId location_id) const {
  return std::ranges::binary_search(plan_.schedule.hints.special_places, location_id);
}

StepLog::Lock& StepLog::lock_at(std::uint64_t address) {
  std::uint32_t& number = lock_numbers_[address];
  if (number == 0) {
    number = static_cast<std::uint32_t>(locks_.size());
    locks_.emplace_back();
  }
  return locks_[number];
}

std::uint32_t StepLog::atomic_at(std::uint64_t address) {
  std::uint32_t& number = atomic_numbers_[address];
  if (number == 0) {
    number = static_cast<std::uint32_t>(atomics_.size());
    atomics_.emplace_back();
  }
  return number;
}

}  // namespace stressmin::dpor
