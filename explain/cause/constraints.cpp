#include "explain/cause/constraints.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "explain/cause/hypothesis.hpp"
#include "trace/frames.hpp"
#include "trace/hash.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

/// Steps have the same site if they are of one kind, and at the same lines up to a given function.
class Sites {
 public:
  /// With no function, all frames count.
  explicit Sites(std::string function) : function_(std::move(function)) {}

  [[nodiscard]] std::uint64_t of(const CallStack& stack, EventKind kind) const {
    auto hash = static_cast<std::uint64_t>(kind);
    if (stack.source.empty()) return mix(hash, static_cast<std::uint64_t>(stack.stack_hash));
    for (const SourceLine& frame : stack.library) hash = mix(hash, frame.line);
    for (const SourceLine& frame : stack.source) {
      hash = mix(mix(hash, hash_text(frame.function)),
                 frame.file.empty() ? frame.code.offset : frame.line);
      if (!function_.empty() && frame.function == function_) break;
    }
    return hash;
  }

  [[nodiscard]] std::uint64_t of(const CriticalStep& step) const {
    return of(step.call_stack, step.kind);
  }

  [[nodiscard]] bool is_inside(const CallStack& stack) const {
    return function_.empty() || stack.source.empty() ||
           std::ranges::count(stack.source, function_, &SourceLine::function) > 0;
  }

 private:
  std::string function_;
};

/// An event, or the step that a thread of a hang is left at.
struct SeenStep {
  ThreadIndex thread;
  const CallStack* stack;
  std::uint64_t key;  // of its Constraint::Place
  std::uint64_t site;
  std::uint64_t address;
};

std::vector<SeenStep> steps_of(const Run& run, const Sites& sites) {
  static const CallStack kNoStack;
  std::map<std::pair<CallStackIndex, EventKind>, std::uint64_t> known;
  std::vector<SeenStep> steps;
  const auto add = [&](ThreadIndex thread, CallStackIndex index, EventKind kind,
                       std::uint64_t address) {
    const CallStack& stack = index == kNone ? kNoStack : run.call_stacks[index];
    const auto [entry, is_new] = known.try_emplace({index, kind});
    if (is_new) entry->second = sites.of(stack, kind);
    steps.push_back({thread, &stack, Constraint::Place::key_of(stack.stack_hash, kind),
                     entry->second, address});
  };
  for (const Event& event : run.events)
    add(event.thread, event.call_stack, event.kind, event.address);
  if (!run.failure) return steps;
  for (const Waiter& waiter : run.failure->waiters)
    add(waiter.thread, waiter.call_stack, waiter.operation, waiter.address);
  return steps;
}

using Roles = std::map<std::uint64_t, std::uint8_t>;  // by key, or by site

/// Gives each place in the steps the roles of its site.
void add_places(Roles& by_key, std::span<const SeenStep> steps, const Roles& by_site) {
  for (const SeenStep& step : steps) {
    const auto found = by_site.find(step.site);
    by_key[step.key] |= found == by_site.end() ? 0 : found->second;
  }
}

std::vector<Constraint::Place> places_of(const Roles& by_key) {
  std::vector<Constraint::Place> places;
  places.reserve(by_key.size());
  for (const auto& [key, roles] : by_key) places.push_back({key, roles});
  return places;
}

/// Marks the sites that some thread has passed on its way from a first step to a last one.
void add_sites_inside(Roles& by_site, std::span<const SeenStep> steps, const Sites& sites) {
  struct Way {
    std::uint64_t first_key = 0;
    std::set<std::uint64_t> sites;
    const CallStack* last = nullptr;  // One line may have several last steps.
  };
  std::map<ThreadIndex, Way> ways;
  for (const SeenStep& step : steps) {
    const auto found = by_site.find(step.site);
    const std::uint8_t roles = found == by_site.end() ? 0 : found->second;
    auto way = ways.find(step.thread);
    if (way != ways.end() &&
        (!sites.is_inside(*step.stack) ||
         (way->second.last != nullptr &&
          !same_lines(way->second.last->source, step.stack->source)) ||
         (way->second.first_key == step.key &&
          (way->second.last != nullptr || (roles & Constraint::kLast) == 0)))) {
      ways.erase(way);
      way = ways.end();
    }
    if (way == ways.end()) {
      if ((roles & Constraint::kFirst) != 0) ways[step.thread].first_key = step.key;
      continue;
    }
    if ((roles & Constraint::kLast) != 0) {
      for (const std::uint64_t site : way->second.sites) by_site[site] |= Constraint::kInside;
      way->second.last = step.stack;
    }
    way->second.sites.insert(step.site);
  }
}

bool waits_between(const Run& run, const CriticalStep& first, const CriticalStep& last) {
  return std::any_of(run.events.begin() + first.event, run.events.begin() + last.event,
                     [&](const Event& event) {
                       return event.thread == first.thread && event.kind == EventKind::wait;
                     });
}

Constraint atomicity_of(const CriticalStep& first, const CriticalStep& last,
                        std::span<const CriticalStep> intruders, const Run& failing,
                        std::span<const Run* const> known) {
  const std::optional<CommonFrame> common =
      common_frame(first.call_stack.source, last.call_stack.source);
  const Sites sites(common ? first.call_stack.source[common->in_first].function : "");
  Roles by_site;
  by_site[sites.of(first)] |= Constraint::kFirst;
  by_site[sites.of(last)] |= Constraint::kLast;
  for (const Run* run : known) add_sites_inside(by_site, steps_of(*run, sites), sites);
  if (first.is_reached() && !last.is_reached()) {
    // The failing run has ended while the thread was on its way.
    const std::vector<SeenStep> steps = steps_of(failing, sites);
    for (const SeenStep& step : std::span(steps).subspan(first.event + 1)) {
      if (step.thread == first.thread) by_site[step.site] |= Constraint::kInside;
    }
  }

  Roles by_key;
  by_key[Constraint::Place::key_of(last.call_stack.stack_hash, last.kind)] = Constraint::kLast;
  for (const Run* run : known) add_places(by_key, steps_of(*run, sites), by_site);
  const Wrappers wrappers(failing);
  // A thread that was held inside a lock could keep the owner of the atomic region out.
  std::vector<CriticalStep> gates;
  for (const CriticalStep& intruder : intruders) {
    gates.push_back(intruder.is_reached()
                        ? step_at(failing, approach_to(failing, intruder.event, last.event))
                        : intruder);
  }
  if (first.is_reached() && last.is_reached() && waits_between(failing, first, last))
    gates.push_back(step_at(failing, approach_to(failing, first.event, kNone)));
  for (const CriticalStep& held : gates) {
    const Frames frames = wrappers.callers_of(held.call_stack, held.kind);
    const Sites own(frames.empty() ? "" : frames.front().function);
    for (const Run* run : known)
      add_places(by_key, steps_of(*run, own), {{own.of(held), Constraint::kIntruder}});
  }
  return {Constraint::Kind::atomicity, places_of(by_key)};
}

/// Returns the innermost function of the user's at which `step` differs from `other`.
std::string distinguishing_function(const CriticalStep& step, const CriticalStep& other,
                                    const Wrappers& wrappers) {
  const Frames own = wrappers.callers_of(step.call_stack, step.kind);
  const Frames theirs = wrappers.callers_of(other.call_stack, other.kind);
  const auto differing =
      std::mismatch(own.begin(), own.end(), theirs.begin(), theirs.end(), same_line).first;
  return differing == own.end() ? "" : differing->function;
}

Constraint order_of(const CriticalStep& early, const CriticalStep& late, const Run& failing,
                    std::span<const Run* const> known) {
  const Wrappers wrappers(failing);
  const CriticalStep held = step_at(failing, approach_to(failing, early.event, late.event));
  const Sites early_sites(distinguishing_function(early, late, wrappers));
  const Sites late_sites(distinguishing_function(late, early, wrappers));
  const std::uint64_t first = early_sites.of(held);
  const std::uint64_t last = late_sites.of(late);

  Constraint::Occurrences wanted{
      .first = 0, .last = late.is_reached() ? 0U : 1U, .by_object = held.address == late.address};
  wanted.by_thread = early_sites.of(early) == last && late.thread != kNone;
  wanted.first_thread = failing.threads[early.thread].key;
  if (wanted.by_thread) wanted.last_thread = failing.threads[late.thread].key;
  const auto counts = [&](const SeenStep& step, std::uint64_t site, const CriticalStep& model) {
    return step.site == site && (!wanted.by_object || step.address == model.address) &&
           (!wanted.by_thread || step.thread == model.thread);
  };
  const std::vector<SeenStep> early_steps = steps_of(failing, early_sites);
  const std::vector<SeenStep> late_steps = steps_of(failing, late_sites);
  for (std::uint32_t index = 0; index < failing.events.size() && index <= late.event; ++index) {
    wanted.first += index <= held.event && counts(early_steps[index], first, held) ? 1 : 0;
    const bool is_put_off = index >= held.event && late_steps[index].thread == early.thread;
    wanted.last += !is_put_off && counts(late_steps[index], last, late) ? 1 : 0;
  }

  Roles by_key;
  by_key[Constraint::Place::key_of(late.call_stack.stack_hash, late.kind)] = Constraint::kLast;
  for (const Run* run : known) {
    add_places(by_key, steps_of(*run, early_sites), {{first, Constraint::kFirst}});
    add_places(by_key, steps_of(*run, late_sites), {{last, Constraint::kLast}});
  }
  std::erase_if(by_key, [](const auto& place) { return place.second == 0; });
  return {Constraint::Kind::order, places_of(by_key), wanted};
}

}  // namespace

std::vector<Constraint> constraints_against(const CriticalOrdering& ordering, const Run& failing,
                                            std::span<const Run* const> known) {
  const std::span<const CriticalStep> steps = ordering.steps;
  if (ordering.pattern == BugPattern::spurious_step) return {};
  if (ordering.is_atomicity_violation())
    return {atomicity_of(steps.front(), steps.back(), steps.subspan(1, steps.size() - 2), failing,
                         known)};
  if (ordering.pattern != BugPattern::lock_order_cycle)
    return {order_of(steps.front(), steps.back(), failing, known)};

  std::vector<Constraint> constraints;
  const std::size_t threads = steps.size() / 2;
  constraints.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i)
    constraints.push_back(
        atomicity_of(steps[i], steps[threads + i], steps.first(threads), failing, known));
  return constraints;
}

}  // namespace stressmin
