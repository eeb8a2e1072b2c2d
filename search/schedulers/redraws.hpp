#pragma once

#include <optional>
#include <vector>

#include "replay/plan/plan.hpp"

namespace stressmin {

/// Carries out the redraws of a sampled run.
class Redraws {
 public:
  explicit Redraws(const Schedule& schedule) {
    const auto* sampled = schedule.as<strategy::Sampled>();
    if (sampled == nullptr) return;
    for (const Deviation& deviation : sampled->deviations) {
      if (const auto* redraw = std::get_if<Redraw>(&deviation)) left_.push_back(*redraw);
    }
  }

  /// Returns nothing if the choice at this step is left to the sampler.
  std::optional<std::uint32_t> option_for(const OpenChoice& choice, std::uint64_t step) {
    // A replay needs a changed pick to be listed, so that has to lie among the events that are
    // kept.
    if (choice.options < 2 ||
        (choice.kind == OpenChoice::Kind::pick && step >= kEventsKeptAtEachEnd))
      return std::nullopt;
    for (Redraw& redraw : left_) {
      if (redraw.kind != choice.kind || step < redraw.from_step || redraw.times == 0) continue;
      return 1 + scale(mix(redraw.seed, --redraw.times), choice.options - 1);
    }
    return std::nullopt;
  }

 private:
  std::vector<Redraw> left_;
};

}  // namespace stressmin
