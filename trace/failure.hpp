#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/diagnosis.hpp"
#include "trace/event.hpp"

namespace stressmin {

/// Trace files store these numbers: add new kinds at the end.
enum class FailureKind : std::uint8_t {
  assertion,
  exception,
  crash,
  exit,
  deadlock,
  livelock,
  memory,
  misuse,
  timeout,
  race,
  nonlinearizable,
};

inline constexpr FailureKind kLastFailureKind = FailureKind::nonlinearizable;

std::string_view name_of(FailureKind kind);

/// A thread that could get no further when the run ended.
struct Waiter {
  ThreadIndex thread = kNone;
  EventKind operation = EventKind::lock;
  std::uint64_t address = 0;
  CallStackIndex call_stack = kNone;
  ThreadIndex holder = kNone;  // the thread that it waits for, where there is one
  bool spinning = false;
  std::string location;
};

/// Something earlier that explains a failure, such as where a block was freed.
struct Mention {
  std::string what;
  ThreadIndex thread = kNone;
  CallStackIndex call_stack = kNone;
};

/// What came of one call of a generated test.
struct Answer {
  enum class Kind : std::uint8_t { returned, threw, blocked, cut_short };

  CallIndex call = kNone;
  Kind kind = Kind::returned;
  std::string text;  // the results, or the exception's type and message
};

/// Returns text such as "std::out_of_range", for "std::out_of_range: no such key".
constexpr std::string_view without_message(std::string_view exception) {
  return exception.substr(0, exception.find(": "));
}

/// Why a run of a generated test is a failure.
struct LinearizabilityViolation {
  std::vector<Answer> answers;  // in the order in which the calls began
  CallIndex culprit = kNone;    // the call whose result no serial order explains
  std::string method;           // of that call
  std::vector<std::vector<Answer>> orders;
  bool has_more_orders = false;
  bool is_of_model = false;
};

/// The variety of a livelock in which no state need come back, and the run only outlasts all
/// others.
inline constexpr const char* kEndlessRun = "endless";

struct Failure {
  [[nodiscard]] bool is_endless_run() const {
    return kind == FailureKind::livelock && variety == kEndlessRun;
  }

  FailureKind kind = FailureKind::assertion;
  std::string variety;  // tells failures of one kind apart: the signal, the exception's type, ...
  std::string message;
  std::string location;  // "file:line", or "module+offset" without debug information
  ThreadIndex thread = kNone;
  CallStackIndex call_stack = kNone;
  std::vector<Waiter> waiters;
  std::vector<Mention> mentions;  // for a race, the first access
  std::optional<LinearizabilityViolation> violation;
  /// It is a hang that rests on one of the Limits, and not on a state that has come back.
  bool is_presumed = false;
  /// It is a check that a framework has printed as failed, and may yet forgive. It is not stored.
  bool is_printed = false;
  /// The runtime gives this in place of `variety` and `message`, and the driver words those from
  /// it. It is not stored.
  Diagnosis diagnosis;
};

/// Returns the waiters that wait for each other in a ring, in the ring's order. Empty if there is
/// none.
std::vector<const Waiter*> wait_cycle(const Failure& failure);

/// Returns the waiters that a reader should hear of first.
std::vector<const Waiter*> chief_waiters(const Failure& failure);

/// Returns whether `candidate` fails in the same way as `original`: the same kind at the same
/// place. A deadlock may involve fewer threads, but no new places, and a race may go either way
/// round.
bool same_failure(const Failure& original, const Failure& candidate);

}  // namespace stressmin
