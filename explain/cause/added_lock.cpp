#include "explain/cause/added_lock.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

class LockAdder {
 public:
  LockAdder(const Finding& finding, const KnownRuns& known)
      : mistake_(*finding.mistake),
        known_(known),
        failing_(known.front()),
        places_(known),
        accesses_(finding.ordering.steps) {
    accesses_.insert(accesses_.end(), mistake_.steps.begin(), mistake_.steps.end());
    std::erase_if(accesses_, [](const CriticalStep& step) { return !accesses_memory(step.kind); });
    const std::uint32_t guarded = mistake_.steps.back().event;
    for (const std::uint32_t lock : failing_.locks_at(guarded)) {
      if (mistake_.kind != Mistake::Kind::no_lock &&
          object_of(failing_.run(), lock) == mistake_.lock)
        lock_ = failing_.step(lock);
    }
  }

  Constraint add() && {
    for (const IndexedRun& indexed : known_) {
      add_rivals(places_, indexed, locks_in(indexed));
    }
    std::set<std::string> functions = {mistake_.function};
    // Where no lock guards the memory, the other side needs it as much.
    if (const Frames other = mistake_.steps.back().call_stack.source;
        !lock_ && !other.empty() &&
        !Sites(mistake_.function).is_inside(mistake_.steps.back().call_stack))
      functions.insert(other.front().function);
    for (const std::string& function : functions) {
      const Sites sites(function);
      std::set<Sites::Site> firsts;
      std::set<Sites::Site> inside;
      for (const IndexedRun& indexed : known_) find_stretches(indexed, sites, firsts, inside);
      places_.give(Constraint::kFirst, sites, firsts);
      places_.give(Constraint::kInside, sites, inside);
    }
    return {Constraint::Kind::atomicity, places_.all()};
  }

 private:
  /// Returns the lock itself, or in a run that has it elsewhere, all that are taken at its line.
  [[nodiscard]] Addresses locks_in(const IndexedRun& indexed) const {
    if (!lock_) return {};
    const Addresses locks = objects_at(indexed, failing_, *lock_);
    return locks.contains(lock_->address) ? Addresses{lock_->address} : locks;
  }

  /// Finds the steps from the first access without the lock to the last, in each call.
  void find_stretches(const IndexedRun& indexed, const Sites& sites, std::set<Sites::Site>& firsts,
                      std::set<Sites::Site>& inside) const {
    const Addresses locks = locks_in(indexed);
    const bool may_share = mistake_.kind == Mistake::Kind::shared_lock;
    const auto is_guarded = [&](std::uint32_t event) {
      return std::ranges::any_of(indexed.locks_at(event), [&](std::uint32_t lock) {
        return locks.contains(indexed[lock].address);
      });
    };
    Addresses data;
    for (const CriticalStep& access : accesses_) data.merge(objects_at(indexed, failing_, access));
    for (std::uint32_t index = 0; lock_ && index < indexed.size(); ++index) {
      if (accesses_memory(indexed[index].kind) && is_guarded(index))
        data.insert(indexed[index].address);
    }

    std::map<ThreadIndex, std::vector<Sites::Site>> ways;  // since each thread's last such access
    for (std::uint32_t index = 0; index < indexed.size(); ++index) {
      const Event& event = indexed[index];
      const bool gives_way = event.kind == EventKind::wait || event.kind == EventKind::sleep ||
                             event.kind == EventKind::yield || is_structural(event.kind);
      if (gives_way || !sites.is_inside(stack_of(indexed.run(), index)) ||
          is_guarded(index) != may_share) {
        ways.erase(event.thread);
        // A shared lock is where the exclusive one would be taken.
        if (may_share && takes_lock(event.kind) && locks.contains(event.address) &&
            sites.is_inside(stack_of(indexed.run(), index))) {
          firsts.insert(sites.of(indexed.run(), index));
          ways[event.thread];
        }
        continue;
      }
      const Sites::Site site = sites.of(indexed.run(), index);
      const auto way = ways.find(event.thread);
      if (way != ways.end()) way->second.push_back(site);
      if (!accesses_memory(event.kind) || !data.contains(event.address)) continue;
      if (!may_share) firsts.insert(site);
      std::vector<Sites::Site>& passed = ways[event.thread];
      inside.insert(passed.begin(), passed.end());
      passed.clear();
    }
  }

  const Mistake& mistake_;
  const KnownRuns& known_;
  const IndexedRun& failing_;
  Places places_;
  std::vector<CriticalStep> accesses_;
  std::optional<CriticalStep> lock_;
};

}  // namespace

Constraint added_lock(const Finding& finding, const KnownRuns& known) {
  return LockAdder(finding, known).add();
}

}  // namespace stressmin
