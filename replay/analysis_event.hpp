#pragma once

#include <cstdint>

#include "replay/operation.hpp"
#include "trace/failure.hpp"

namespace stressmin {

/// Only the analyses are told of these. They go with the bits of EventFlag.
enum AnalysisFlag : std::uint8_t {
  kUnchanged = 64,   // An update has left the value as it was, or a release found permits left.
  kLearnsAll = 128,  // Under weak memory, the thread has learned of every store so far.
};

/// An operation that a thread has done, as the analyses see it. Not every one is an event of the
/// trace, but each can order others.
struct AnalysisEvent : Operation {
  std::uint8_t flags = 0;  // EventFlag and AnalysisFlag bits
  Visibility visibility = Visibility::step;
  bool is_foreign = false;  // It is made in, or for, a library that has no hooks.
  ThreadIndex thread = kMainThread;
  ThreadIndex peer = kNone;           // the thread that it spawns or joins
  CallStackIndex call_stack = kNone;  // known in recorded runs
  std::uint32_t event_index = 0;      // in recorded runs: how many events came before it
};

/// A stretch of memory, and a name for it that is the same in every run.
struct Origin {
  enum class Kind : std::uint8_t { global, heap, local };

  Kind kind = Kind::global;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t name = 0;
  ThreadIndex owner = kNone;  // of a stack or of thread-locals
};

/// The listener to runs that need not be recorded. Unlike an EventSink it pays for no text, values
/// or frames, and it also sees what is no event: without that it would miss orderings, and report
/// races that are none.
class AnalysisListener {
 public:
  AnalysisListener() = default;
  AnalysisListener(const AnalysisListener&) = delete;
  AnalysisListener& operator=(const AnalysisListener&) = delete;
  virtual ~AnalysisListener() = default;

  [[nodiscard]] virtual bool wants_stacks() const = 0;
  [[nodiscard]] virtual bool wants_origins() const = 0;

  /// Returns whether it has seen as much of the run as it has room for.
  [[nodiscard]] virtual bool is_full() const = 0;

  /// Returns whether the last event has raced with an earlier one.
  [[nodiscard]] virtual bool has_just_raced() const { return false; }

  virtual void on_thread(ThreadIndex thread, ThreadKey key) = 0;
  virtual void on_origin(const Origin& origin) = 0;

  /// Returns the failure that the event amounts to, or null.
  virtual const Failure* on_event(const AnalysisEvent& event) = 0;

  virtual void on_wake(ThreadIndex waker, ThreadIndex woken) = 0;

  /// This memory begins a new life, to which nothing done to it so far is relevant.
  virtual void on_fresh_memory(std::uint64_t address, std::uint64_t size) = 0;

  /// The running thread has got this block from the heap.
  virtual void on_allocation(std::uint64_t /*address*/, std::uint64_t /*size*/) {}

  /// The program has declared races on this memory harmless.
  virtual void on_benign_memory(std::uint64_t address, std::uint64_t size) = 0;
};

}  // namespace stressmin
