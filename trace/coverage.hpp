#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/noise.hpp"

namespace stressmin {

/// The coverage metrics of the noise paper's section 3. A starred one follows its plain form.
enum class Metric : std::uint8_t {
  concur_pairs,
  sync,
  du_pairs,
  du_pairs_star,
  eraser,
  eraser_star,
  goldilock,
  goldilock_star,
  goldilock_sc,
  goldilock_sc_star,
  avio,
  avio_star,
  goodlock,
  goodlock_star,
  hb_pair,
  hb_pair_star,
};

inline constexpr auto kMetricNames = std::to_array<std::string_view>(
    {"ConcurPairs", "Sync", "DUPairs", "DUPairs*", "Eraser", "Eraser*", "GoldiLock", "GoldiLock*",
     "GoldiLockSC", "GoldiLockSC*", "Avio", "Avio*", "GoodLock", "GoodLock*", "HBPair", "HBPair*"});

/// What is measured in a run.
struct Gauges {
  /// GoldiLocks is a race detector, and it finds just what happens-before does.
  [[nodiscard]] bool needs_races() const {
    return metrics.has(Metric::goldilock) || metrics.has(Metric::goldilock_star) ||
           metrics.has(Metric::goldilock_sc) || metrics.has(Metric::goldilock_sc_star);
  }

  SetOf<Metric> metrics;
  bool surveys_places = false;  // which were visited, and which contended
  bool repeats_itself = false;  // each run tells all, and not only what is new to its process
};

/// What a search has covered.
struct Coverage {
  struct Curve {
    struct Point {
      std::uint64_t runs = 0;
      std::uint64_t tasks = 0;
    };

    Metric metric = Metric::sync;
    std::vector<Point> points;  // the last is the run that covered the last new task
    std::vector<std::uint64_t> tasks;
  };

  struct Line {
    std::string location;
    std::string function;
    EventKind kind = EventKind::read;
  };

  std::vector<Curve> curves;
  std::optional<std::uint64_t> warnings;  // of GoldiLocks
  bool is_saturated = false;
  bool is_partial = false;  // some runs were too large to be watched to their end
  std::vector<Line> uncontended;
  std::uint64_t contended_lines = 0;
  bool has_more_lines = false;  // than were worth looking up
};

}  // namespace stressmin
