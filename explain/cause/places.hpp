#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "explain/facts/indexed_run.hpp"
#include "replay/plan/constraint.hpp"

namespace stressmin {

/// The runs whose places are known, the failing one first. Their places must be resolved.
using KnownRuns = std::deque<IndexedRun>;

/// Steps have the same site if they are of one kind, and at the same lines up to a given function.
class Sites {
 public:
  using Site = std::uint64_t;

  /// With no function, all frames count.
  explicit Sites(std::string function) : function_(std::move(function)) {}

  [[nodiscard]] Site of(const CallStack& stack, EventKind kind) const;
  [[nodiscard]] Site of(const CriticalStep& step) const { return of(step.call_stack, step.kind); }
  [[nodiscard]] Site of(const Run& run, std::uint32_t event) const;

  [[nodiscard]] bool is_inside(const CallStack& stack) const;

 private:
  std::string function_;
  mutable std::map<const CallStack*, Site> known_;  // for the stacks of runs
};

/// Gives roles to the places of a constraint.
///
/// A scheduler knows a place only by the hash of its whole stack, but a mistake is mended wherever
/// its lines are called from. So a role goes to every such stack in the known runs.
class Places {
 public:
  explicit Places(const KnownRuns& known);

  void give(Constraint::Role role, const CallStack& stack, EventKind kind);
  void give(Constraint::Role role, const Sites& sites, const std::set<Sites::Site>& wanted);

  [[nodiscard]] std::vector<Constraint::Place> all() const;
  [[nodiscard]] std::vector<Constraint::Place> with_roles() const;

 private:
  struct Known {
    const CallStack* stack;
    EventKind kind;
    std::uint8_t roles = 0;
  };

  Known& add(const CallStack& stack, EventKind kind);

  std::map<std::uint64_t, Known> places_;  // by key
};

using Addresses = std::set<std::uint64_t>;

/// Gives the role to all steps at the same line of the user's as this one of the failing run.
void give_to_line(Places& places, Constraint::Role role, const IndexedRun& failing,
                  const CriticalStep& step);

/// Makes a rival of every step of the run that takes one of these locks.
void add_rivals(Places& places, const IndexedRun& indexed, const Addresses& locks);

/// Returns the objects that the run acts on at the line of a step of the failing run.
Addresses objects_at(const IndexedRun& indexed, const IndexedRun& failing,
                     const CriticalStep& step);

/// Returns the event's stack, or an empty one.
const CallStack& stack_of(const Run& run, std::uint32_t event);

}  // namespace stressmin
