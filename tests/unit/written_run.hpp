#pragma once

#include <algorithm>
#include <sstream>
#include <string>

#include "trace/hash.hpp"
#include "trace/run.hpp"

namespace stressmin::testing {

/// Makes an annotated run from a list of its steps. A stack reads "inner:12 outer:30".
class WrittenRun {
 public:
  explicit WrittenRun(std::uint32_t threads) {
    run.threads.resize(threads + 1);
    run.modules.resize(1);
  }

  /// The next steps are this thread's.
  WrittenRun& in(ThreadIndex thread) {
    thread_ = thread;
    return *this;
  }

  /// Does the same, where the last thread could have gone on.
  WrittenRun& preempted_by(ThreadIndex thread) {
    flags_ = kPreempts;
    ++run.totals.preemptions;
    return in(thread);
  }

  WrittenRun& step(EventKind kind, const std::string& object, const std::string& stack,
                   std::uint64_t value = 0) {
    run.events.push_back({.address = address_of(object),
                          .value = value,
                          .thread = thread_,
                          .call_stack = index_of(stack),
                          .kind = kind,
                          .size = static_cast<std::uint8_t>(accesses_memory(kind) ? 8 : 0),
                          .flags = std::exchange(flags_, 0)});
    ++run.totals.events;
    return *this;
  }

  WrittenRun& wait(const std::string& condition, const std::string& mutex,
                   const std::string& stack) {
    return step(EventKind::wait, condition, stack, address_of(mutex));
  }

  /// The thread in hand fails a check.
  const Run& fails(const std::string& stack) {
    run.failure = {.thread = thread_, .call_stack = index_of(stack)};
    return run;
  }

  WrittenRun& stays(ThreadIndex thread, EventKind kind, const std::string& object,
                    const std::string& stack, ThreadIndex holder = kNone) {
    if (!run.failure) run.failure = {.kind = FailureKind::deadlock, .thread = thread};
    run.failure->waiters.push_back(
        {thread, kind, address_of(object), index_of(stack), holder, accesses_memory(kind)});
    return *this;
  }

  std::uint64_t address_of(const std::string& object) {
    constexpr std::uint64_t kDistance = 0x10000;
    const auto known = std::ranges::find(run.objects, object, &ObjectName::name);
    if (known != run.objects.end()) return known->address;
    run.objects.push_back({.address = kDistance * (run.objects.size() + 1), .name = object});
    return run.objects.back().address;
  }

  Run run;

 private:
  CallStackIndex index_of(const std::string& text) {
    const auto hash = StackHash{static_cast<std::uint32_t>(hash_text(text))};
    const auto known = std::ranges::find(run.call_stacks, hash, &CallStack::stack_hash);
    const auto index = static_cast<CallStackIndex>(known - run.call_stacks.begin());
    if (known != run.call_stacks.end()) return index;
    CallStack& stack = run.call_stacks.emplace_back(CallStack{hash});
    std::istringstream frames(text);
    for (std::string frame; frames >> frame;) {
      const std::size_t colon = frame.rfind(':');
      stack.source.push_back({frame.substr(0, colon), "a.cpp",
                              static_cast<std::uint32_t>(std::stoul(frame.substr(colon + 1)))});
    }
    return index;
  }

  ThreadIndex thread_ = kMainThread;
  std::uint8_t flags_ = 0;
};

}  // namespace stressmin::testing
