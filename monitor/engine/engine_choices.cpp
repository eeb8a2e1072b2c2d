// This file has the waking of threads, and the other choices that are made in the middle of a step.

#include "monitor/engine/engine.hpp"

namespace stressmin {

std::span<Thread* const> Engine::waiters(const void* queue) const {
  const WaitQueue* found = run_.ready.find(queue);
  return found == nullptr ? std::span<Thread* const>() : found->threads;
}

void Engine::wake(Thread& thread) {
  if (AnalysisListener* listener = analysis_.listener())
    listener->on_wake(run_.current->index, thread.index);
  run_.ready.remove(thread);
  if (thread.context == kNone) return;  // It stands in for a thread that is in a signal handler.
  run_.clock.disarm(thread);
  if (thread.wait.condition_after_wake == nullptr) return run_.ready.add_free(thread);
  run_.ready.add_at_condition(thread, *thread.wait.condition_after_wake);
}

std::size_t Engine::wake_all(const void* queue) {
  const std::size_t count = waiters(queue).size();
  for (std::size_t left = count; left > 0; --left) wake(*waiters(queue).back());
  return count;
}

void Engine::wake_for(const ConstraintTracker& tracker) {
  for (Thread* thread : run_.threads.live()) {
    if (ReadySet::is_asleep(*thread) && tracker.wakes(thread->operation)) wake(*thread);
  }
}

ThreadIndex Engine::wake_one(const Thread& self, const void* queue, std::uint32_t mask) {
  candidates_.clear();
  for (Thread* waiter : waiters(queue)) {
    if (mask != UINT32_MAX && (waiter->wait.futex_mask & mask) == 0) continue;
    candidates_.push_back(waiter);
    if (waiter->turn.left_at < candidates_.front()->turn.left_at)
      std::swap(candidates_.front(), candidates_.back());
  }
  if (candidates_.empty()) return kNone;
  Thread* chosen = self.is_silent() || self.scopes.hide_from(kEngine)
                       ? candidates_.front()
                       : run_.fairness.impose_waiter(candidates_);
  if (chosen == nullptr) chosen = &choose_among(self, candidates_);
  wake(*chosen);
  return chosen->index;
}

Thread& Engine::choose_among(const Thread& self, std::span<Thread* const> threads) {
  if (self.is_silent() || self.scopes.hide_from(kEngine)) return *threads.front();
  end_set_up();
  options_.clear();
  for (const Thread* thread : threads) options_.push_back(thread->index);
  const OpenChoice choice{OpenChoice::Kind::waiter, static_cast<std::uint32_t>(options_.size()),
                          options_};
  Thread* chosen = threads[run_.dispatcher.scheduler().choose(choice, run_)];
  // One step may wake several, so no choice among several can be left to the default.
  if (recording_.is_active() &&
      (chosen != threads.front() ||
       (self.operation.kind == EventKind::notify_all && options_.size() > 1)))
    recording_.note_choice(self, Choice::Kind::waiter, static_cast<std::uint64_t>(chosen->key));
  return *chosen;
}

bool Engine::is_spurious(const Thread& self, bool NondeterminismOptions::*option) {
  if (!(run_.plan->scenario.nondeterminism.*option) || self.is_silent() ||
      self.scopes.hide_from(kEngine))
    return false;
  end_set_up();
  const bool is_spurious =
      run_.dispatcher.scheduler().choose({OpenChoice::Kind::spurious, 2}, run_) == 1;
  if (is_spurious && recording_.is_active())
    recording_.note_choice(self, Choice::Kind::spurious, 1);
  return is_spurious;
}

std::uint32_t Engine::choose_pick(std::uint32_t seeded, std::uint32_t bound) {
  const std::uint32_t option =
      run_.dispatcher.scheduler().choose({OpenChoice::Kind::pick, bound}, run_);
  if (option == 0) return seeded;
  // A replay needs the pick to be listed, and outside the kept spans it would not be.
  if (recording_.is_active() && !recording_.is_on())
    endings_.give_up(Ending::limit, Diagnosis{Fault::too_long_for_exhaustive_search});
  return (seeded + option) % bound;
}

}  // namespace stressmin
