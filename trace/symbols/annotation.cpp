#include "trace/symbols/annotation.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// A livelock ends at any step of a loop, so the loop is known by the first of its lines.
CallStackIndex call_stack_of_loop(Run& run, const Waiter& waiter, Symbolizer& symbolizer) {
  constexpr std::size_t kStepsOfALoop = 24;
  const auto position = [&](CallStackIndex call_stack) {
    const SourceLine& source = run.call_stacks[call_stack].source.front();
    return std::tie(source.file, source.line, source.code.offset);
  };
  CallStackIndex first = waiter.call_stack;
  std::size_t seen = 0;
  for (auto event = run.events.rbegin(); event != run.events.rend() && seen < kStepsOfALoop;
       ++event) {
    if (event->thread != waiter.thread) continue;
    if (++seen; is_lifecycle(event->kind)) break;
    symbolizer.resolve(run, event->call_stack);
    if (event->call_stack == kNone || run.call_stacks[event->call_stack].source.empty()) continue;
    if (first == kNone || run.call_stacks[first].source.empty() ||
        position(event->call_stack) < position(first)) {
      first = event->call_stack;
    }
  }
  return first;
}

}  // namespace

void locate_failure(Run& run, Symbolizer& symbolizer) {
  if (!run.failure) return;
  Failure& failure = *run.failure;
  for (Waiter& waiter : failure.waiters) {
    symbolizer.resolve(run, waiter.call_stack);
    if (waiter.spinning) waiter.call_stack = call_stack_of_loop(run, waiter, symbolizer);
    waiter.location = location_of(run, waiter.call_stack);
  }
  if (const std::vector<const Waiter*> chief = chief_waiters(failure); !chief.empty()) {
    failure.thread = chief.front()->thread;
    failure.call_stack = chief.front()->call_stack;
  }
  symbolizer.resolve(run, failure.call_stack);
  if (failure.location.empty()) failure.location = location_of(run, failure.call_stack);
  if (failure.kind != FailureKind::race || failure.mentions.empty()) return;
  symbolizer.resolve(run, failure.mentions.front().call_stack);
  const std::string other = location_of(run, failure.mentions.front().call_stack);
  failure.variety = std::min(failure.location, other) + " and " + std::max(failure.location, other);
}

void resolve_call_stacks(Run& run, Symbolizer& symbolizer) {
  for (CallStackIndex call_stack = 0; call_stack < run.call_stacks.size(); ++call_stack)
    symbolizer.resolve(run, call_stack);
}

void annotate(Run& run, Symbolizer& symbolizer) {
  resolve_call_stacks(run, symbolizer);
  name_objects(run, symbolizer);
  run.regions.clear();
}

}  // namespace stressmin
