// Tells the search of each behaviour of a run that no earlier run has shown. No behaviour says
// which thread has done what, so runs that only swap identical threads have the same ones.

#include <algorithm>

#include "replay/conflict.hpp"
#include "search/analysis/number_map.hpp"
#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

/// Addresses that share a slot push each other out, which mostly loses a rival of long ago.
constexpr std::uint32_t kMostSlots = 4096;

class BehaviourWatcher final : public StepWatcher {
 public:
  BehaviourWatcher(const SchedulerHints& hints, FeedbackSink& sink)
      : known_(hints.behaviours),
        sink_(sink),
        has_contexts_(hints.choices != 0 && !hints.has_many_choices()),
        slots_(hints.choices == 0 ? kMostSlots : std::min(hints.choices, kMostSlots)) {}

  void note_step(ThreadIndex thread, const Threads& threads) override {
    if (std::exchange(running_, thread) != thread) last_switch_ = threads.steps();
    const Operation& operation = threads.pending(thread);
    if (operation.location_id == LocationId::none) return;
    const Behaviour behaviour =
        operation.address == 0 ? Behaviour{operation.location_id} : touch(operation, threads);
    const std::uint64_t hash = behaviour.hash();
    if (known_.has(hash)) return;
    if (!sent_) sent_.emplace();
    if (!sent_->insert(hash)) return;
    const bool has_sleeper = operation.kind == EventKind::sleep ||
                             (operation.awaits & kAwaitsDeadline) != 0 ||
                             threads.next_deadline() != kNone;
    sink_.write(feedback::Reached{behaviour, static_cast<std::uint32_t>(threads.steps()),
                                  static_cast<std::uint32_t>(last_switch_), open_choices_,
                                  has_sleeper});
  }

  void note_open_choice(OpenChoice::Kind kind) override {
    open_choices_ |= static_cast<std::uint8_t>(1U << static_cast<unsigned>(kind));
  }

 private:
  struct Use {
    LocationId place = LocationId::none;
    LocationId rival = LocationId::none;
    ThreadIndex thread = kNone;
  };

  /// The last change of an address, and the last read since.
  struct Slot {
    std::uint64_t address = 0;
    Use write;
    Use read;
  };

  Behaviour touch(const Operation& operation, const Threads& threads) {
    Slot& slot =
        slots_[scale(operation.address * kGoldenRatio, static_cast<std::uint32_t>(slots_.size()))];
    if (slot.address != operation.address) slot = {operation.address};
    const auto is_anothers = [&](const Use& use) {
      return use.thread != kNone && use.thread != running_;
    };
    const bool modifies = footprint_of(operation).modifies;
    const Use& rival = modifies && is_anothers(slot.read) ? slot.read : slot.write;
    Behaviour behaviour{operation.location_id, is_anothers(rival) ? rival.place : LocationId::none};
    // In a long run nearly every context would be new.
    if (has_contexts_ && is_anothers(rival)) {
      behaviour.context = static_cast<std::uint32_t>(
          scramble(pair_key(rival.rival, threads.pending(rival.thread).location_id)));
    }
    (modifies ? slot.write : slot.read) = {behaviour.place, behaviour.rival, running_};
    if (modifies) slot.read = {};
    return behaviour;
  }

  const BehaviourSet& known_;
  FeedbackSink& sink_;
  bool has_contexts_;
  std::vector<Slot> slots_;
  std::optional<NumberMap> sent_;  // Most runs have nothing to send.
  ThreadIndex running_ = kNone;
  std::uint64_t last_switch_ = 0;
  std::uint8_t open_choices_ = 0;
};

}  // namespace

std::unique_ptr<StepWatcher> make_behaviour_watcher(const SchedulerHints& hints,
                                                    FeedbackSink& sink) {
  return std::make_unique<BehaviourWatcher>(hints, sink);
}

}  // namespace stressmin
