#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replay/plan/noise.hpp"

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
struct CoverageOptions {
  /// GoldiLocks is a race detector, and it finds just what happens-before does.
  [[nodiscard]] bool needs_races() const {
    return metrics.has(Metric::goldilock) || metrics.has(Metric::goldilock_star) ||
           metrics.has(Metric::goldilock_sc) || metrics.has(Metric::goldilock_sc_star);
  }

  SetOf<Metric> metrics;
  bool reports_contention = false;  // which were visited, and which contended
  bool repeats_itself = false;      // each run tells all, and not only what is new to its process
};

}  // namespace stressmin
