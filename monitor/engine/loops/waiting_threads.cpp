#include "monitor/engine/loops/waiting_threads.hpp"

#include <algorithm>

namespace stressmin {
namespace {

constexpr std::size_t kMostPolledWords = 64;

}  // namespace

bool WaitingThreads::list_polled_words(Thread& thread) {
  Loop& loop = thread.loop;
  std::vector<Word>& polled = loop.look.polled;
  polled.clear();
  for (const LoopStep& step : loop.look.steps) {
    const Word& word = step.word;
    const bool is_own = thread.stack.contains(word.address);
    if (word.size == 0 || step.last_pass <= loop.lap.began ||
        (is_own && word.address < thread.caller.slot()))
      continue;
    const bool may_have_written = loop.lap.changes_memory || (is_plain_access(step.point.kind) &&
                                                              is_own && loop.writes_own_stack);
    if (!may_have_written && word.has_changed()) return false;
    polled.push_back({word.address, word.now(), word.size});
  }
  if (loop.took_input || polled.size() > kMostPolledWords) polled.clear();
  return true;
}

void WaitingThreads::reset() {
  threads_.clear();
  poison();
}

void WaitingThreads::add(Thread& thread) {
  thread.loop.is_waiting = true;
  thread.loop.absence = std::max(thread.loop.absence, Pacing::kShortStarvation);
  threads_.push_back(&thread);
  for (const Word& word : thread.loop.look.polled)
    countdown.is_any_polled = countdown.is_polled[Countdown::slot_of(word.address)] = true;
}

void WaitingThreads::remove(Thread& thread) {
  thread.loop.is_waiting = false;
  std::erase(threads_, &thread);
  ++openings_;
  poison();
}

void WaitingThreads::review(std::uint64_t step) {
  const auto is_new = [&](const Word& word) {
    return word.has_changed() || !heap_.is_usable(reinterpret_cast<const void*>(word.address), 1);
  };
  const std::size_t ended = std::erase_if(threads_, [&](Thread* thread) {
    Loop& loop = thread->loop;
    if (std::ranges::any_of(loop.look.polled, is_new)) {
      loop.has_waited = false;
      loop.absence = 0;
    } else if (step - thread->turn.left_at >= loop.absence) {
      loop.absence *= 2;
    } else if (!loop.look.polled.empty()) {
      return false;
    }
    loop.is_waiting = false;
    return true;
  });
  if (ended == 0) return;
  ++openings_;
  poison();
}

void WaitingThreads::poison() {
  if (!std::exchange(countdown.is_any_polled, false)) return;
  countdown.is_polled = {};
  for (const Thread* thread : threads_) {
    for (const Word& word : thread->loop.look.polled)
      countdown.is_any_polled = countdown.is_polled[Countdown::slot_of(word.address)] = true;
  }
}

}  // namespace stressmin
