#pragma once

#include <span>
#include <variant>
#include <vector>

#include "replay/plan/plan.hpp"
#include "replay/plan/setting.hpp"

namespace stressmin {

/// A part of one of a batch's tables.
struct Slice {
  /// Appends the items to the table, and returns where they are.
  template <class Item>
  static Slice append(std::vector<Item>& table, const auto& items) {
    table.insert(table.end(), items.begin(), items.end());
    return {static_cast<std::uint32_t>(table.size() - items.size()),
            static_cast<std::uint32_t>(items.size())};
  }

  template <class Item>
  [[nodiscard]] std::span<const Item> of(const std::vector<Item>& table) const {
    return std::span(table).subspan(first, count);
  }

  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// How one run of a batch differs from the others. It is plain data, with its lists in the batch's
/// tables, so that tens of thousands of them travel to a worker in one copy.
struct RunSpec {
  struct Sampled {
    Sampler sampler = Sampler::random;
    Slice deviations;
    Slice places;
  };

  struct Path {
    Slice decisions;
    std::uint32_t preemption_bound = 0;
  };

  struct Dpor {
    Slice directives;
    std::uint32_t first_new_step = 0;
  };

  std::uint64_t seed = 0;
  std::uint64_t cut = kUnlimited;  // as Limits::events
  std::uint64_t starvation_limit = Pacing::kLongStarvation;
  std::uint64_t spin_limit = Pacing::kEndlessStarvation;
  std::uint64_t pace = Pacing::kQuickPace;
  std::uint64_t date_seed = 0;
  std::uint64_t input_seed = 0;  // Unless this is 0, the scenario follows it and not `seed`.

  std::uint32_t cuts_tail_after = kNone;
  std::uint32_t scenario = kNone;  // in Batch::scenarios
  std::uint32_t setting = kNone;   // in Batch::settings
  std::variant<Sampled, Path, Dpor> strategy = Sampled();
  AnalysisLevel analysis_level = AnalysisLevel::none;
  bool filters_accesses = false;
  bool is_watched = false;
  bool stalls = false;  // for as long as the limits allow
  bool swaps_heap_policy = false;
  MemoryModel memory = MemoryModel::sc;
};

/// Many runs of one plan that differ only in their seeds, or as their specs say, up to the first
/// that reaches the goal.
struct Batch {
  enum class Goal : std::uint8_t {
    pass,
    pass_so_far,  // a pass or a cut
    failure,
    trouble,         // anything but a pass or a cut
    serial_trouble,  // the same, in a run where no two calls overlapped
    problem,         // trouble that is no failure; failures come back as feedback
  };

  Plan plan;
  Goal goal = Goal::trouble;
  std::uint64_t seed = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  bool vary_scenario = false;
  std::vector<RunSpec> specs;  // none, or one for each run from `first` on
  std::vector<Deviation> deviations;
  std::vector<Decision> decisions;
  std::vector<Directive> directives;
  std::vector<LocationId> places;
  std::vector<Scenario> scenarios;
  std::vector<Setting> settings;
  std::uint64_t least_pace = 0;  // for the specs

  /// Turns `plan` into the plan of run `number`.
  void select(std::uint64_t number);

  /// Returns the same batch, with only the runs [begin, end).
  [[nodiscard]] Batch part(std::uint64_t begin, std::uint64_t end) const;
};

}  // namespace stressmin
