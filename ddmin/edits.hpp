#pragma once

#include <span>

#include "ddmin/test_case.hpp"

// Changes to a test. Each gives the changed scenario together with the retained trace.

namespace stressmin {

/// Threads and calls to remove, and calls to move.
struct Edit {
  struct Move {
    CallId call;
    ThreadKey to;  // a thread, or with `prefix` the team; the main thread makes it an observer
    bool prefix = false;

    [[nodiscard]] bool has_rivals() const { return !prefix && to != ThreadKey::main; }
  };

  std::vector<ThreadKey> threads;
  std::vector<CallId> calls;
  std::vector<Move> moves;  // a moved call outlives the removal of its thread
};

Candidate apply(const TestCase& test_case, const Edit& edit);

/// Returns the same test with the listed picks changed.
Candidate with_picks(const TestCase& test_case, std::span<const Pick> picks);

}  // namespace stressmin
