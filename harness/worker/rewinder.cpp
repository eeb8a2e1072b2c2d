#include "harness/worker/rewinder.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "monitor/kernel/set_up.hpp"

namespace stressmin {
namespace {

/// A checkpoint that suits only one date has to save more than this.
constexpr std::uint64_t kCostWorthADate = 20'000;

}  // namespace

bool has_ended_cleanly(const Outcome& outcome) {
  if (outcome.ending != Ending::failed)
    return outcome.ending == Ending::passed || outcome.ending == Ending::cut;
  const Failure& failure = *outcome.run.failure;
  // The hooks stop a bad access before it is made.
  return failure.kind != FailureKind::crash && failure.kind != FailureKind::timeout &&
         failure.diagnosis.fault != Fault::heap_corruption;
}

Rewinder::Rewinder(WorkerStatus& status, ChannelWriter& writer, bool is_wanted)
    : status_(status), writer_(writer) {
  if (is_wanted) take_snapshot({});
}

void Rewinder::take_snapshot(std::vector<AddressRange> memory) {
  for (const AddressRange range : memory_of_arguments()) memory.push_back(range);
  snapshot_ = Snapshot::take(engine->modules(), memory, snapshot_.get());
  if (snapshot_ == nullptr) status_.cannot_rewind = true;
}

bool Rewinder::rewind() {
  if (!needs_rewinding_) return true;
  if (snapshot_ == nullptr || !was_undoable_) return false;
  engine->rewind();
  snapshot_->restore();
  needs_rewinding_ = false;
  return true;
}

Outcome& Rewinder::run(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
                       const Listeners& listeners, bool is_aside) {
  const bool is_recorded = listeners.event_sink != nullptr;
  if (is_recorded && recording_) {
    writer_.repeat(*recording_);
    kernel::native(SYS_write, STDOUT_FILENO, output_.data(), output_.size());
  }
  const CheckpointOffer offer =
      plan.scenario.date() == date_ && cost_after_date() != 0 ? last_offer_ : offer_for_any_date_;
  Pause pause;
  // Without the trap, it is not known what else the set-up has done.
  if (offer.number > checkpoint_.number && !is_aside && cpu::can_trap())
    pause = {offer.number, [&] { make_checkpoint(offer, is_recorded); }};

  needs_rewinding_ = true;
  Outcome& outcome = run_program(setup, plan, sink, listeners, pause);
  if (!cpu::can_trap() && engine->modules().changed()) status_.note(LastingChange::library);
  if (status_.cannot_rewind) status_.note(LastingChange::unsupported);
  was_undoable_ = status_.lasting_change == LastingChange::none &&
                  (has_ended_cleanly(outcome) || outcome.ending == Ending::diverged);
  if (!is_aside) {
    offer_for_any_date_ = engine->set_up().last_offer_for_any_date();
    last_offer_ = engine->set_up().last_offer();
    date_ = plan.scenario.date();
  }
  return outcome;
}

std::uint64_t Rewinder::cost_after_date() const {
  const std::uint64_t cost = last_offer_.cost - offer_for_any_date_.cost;
  return cost < kCostWorthADate ? 0 : cost;
}

void Rewinder::make_checkpoint(const CheckpointOffer& offer, bool is_recorded) {
  checkpoint_ = offer;
  if (is_recorded) {
    recording_ = writer_.prefix();
    output_ = kernel::output_of_set_up();
  }
  take_snapshot(engine->make_checkpoint());
  engine->rewind();
}

}  // namespace stressmin
