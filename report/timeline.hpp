#pragma once

#include <span>
#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

inline constexpr std::string_view kPreempted = "-- preempted --";

/// One line in one thread's column.
struct Row {
  enum class Kind : std::uint8_t { call, event, remark, ending };

  Kind kind = Kind::event;
  ThreadIndex thread = kMainThread;
  std::uint32_t depth = 0;
  bool marked = false;
  std::string verb;  // of an event
  std::string text;
  std::string location;
  std::uint32_t event = kNone;
  CallStackIndex call_stack = kNone;  // of an ending
};

/// What is worth telling of a run. A call is unfolded only if a switch, a block or a marked event
/// falls inside it. Memory that no two threads contend for is left out, and repetitions are folded.
struct Timeline {
  std::vector<std::string> prefix;  // the calls that were made before any thread started
  std::vector<Row> rows;
  std::vector<std::string> observers;  // those made after all had ended
};

Timeline build_timeline(const Run& run, std::span<const std::uint32_t> marked);
/// Returns the timeline of the trace's failing run, with its cause marked.
Timeline build_timeline(const Trace& trace);

}  // namespace stressmin
