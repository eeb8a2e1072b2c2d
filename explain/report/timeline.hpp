#pragma once

#include <span>
#include <string>
#include <vector>

#include "explain/report/critical_events.hpp"
#include "explain/report/room.hpp"
#include "trace/frames.hpp"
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
  std::uint32_t position = kNone;  // how many events come before it
  Frames frames;                   // the user's, without wrappers
  Frames library;                  // those of the standard library that are to be shown
};

/// What is worth telling of a run. A call is unfolded only if a switch, a block or a marked event
/// falls inside it. Memory that no two threads contend for is left out, and repetitions are folded.
struct Timeline {
  std::vector<std::string> prefix;  // the calls that were made before any thread started
  std::string before;               // what is left out before the rows: "4,210 steps of 8 threads"
  std::vector<Row> rows;
  std::string after;
  std::vector<std::string> observers;  // those made after all had ended
};

/// Returns the part of the run that the marks are about. The rows point into the run and the marks.
Timeline build_timeline(const Run& run, std::span<const MarkedStep> marks, const Room& room = {});

/// Returns as much of the run as `most_rows` allow.
Timeline build_timeline(const Run& run, std::span<const MarkedStep> marks, std::size_t most_rows);

}  // namespace stressmin
