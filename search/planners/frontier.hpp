#pragma once

#include <memory>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/schedule.hpp"

namespace stressmin {

/// One run of an exhaustive search, as the choices at which it leaves the default schedule.
struct Path {
  std::vector<Decision> decisions;
  std::uint32_t preemptions = 0;
  std::uint32_t changed_values = 0;  // picks and weak choices
  bool swaps_heap_policy = false;
};

/// The runs that an exhaustive search has still to make. A child of a path leaves the default once
/// more, at a later choice, so each schedule comes up exactly once.
class Frontier {
 public:
  /// Adds a child of `parent` for each further option of the branch.
  void add(std::shared_ptr<const Path> parent, const feedback::Branch& branch) {
    branches_.push_back({std::move(parent), branch});
  }

  /// Takes a child of the newest branch, which makes the search depth-first.
  Path take_newest() { return take_from(branches_.back()); }

  /// Takes a child of any branch, so that a search which is cut short has been spread evenly.
  Path take_any(Random& random) { return take_from(random.any_of(branches_)); }

  [[nodiscard]] bool empty() const { return branches_.empty(); }
  [[nodiscard]] std::size_t branches() const { return branches_.size(); }
  void clear() { branches_.clear(); }

 private:
  struct OpenBranch {
    std::shared_ptr<const Path> parent;
    feedback::Branch rest;  // with the options that have not been taken
  };

  Path take_from(OpenBranch& open);

  std::vector<OpenBranch> branches_;
};

}  // namespace stressmin
