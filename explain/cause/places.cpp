#include "explain/cause/places.hpp"

#include <algorithm>

#include "replay/plan/hold.hpp"
#include "trace/hash.hpp"

namespace stressmin {
namespace {

const CallStack& stack_at(const Run& run, CallStackIndex index) {
  static const CallStack kNoStack;
  return index == kNone ? kNoStack : run.call_stacks[index];
}

Sites::Site hash_of_lines(const CallStack& stack, const std::string& function) {
  if (stack.source.empty()) return static_cast<Sites::Site>(stack.stack_hash);
  Sites::Site hash = 0;
  for (const SourceLine& frame : stack.library) hash = mix(hash, frame.line);
  for (const SourceLine& frame : stack.source) {
    hash = mix(mix(hash, hash_text(frame.function)),
               frame.file.empty() ? frame.code.offset : frame.line);
    if (!function.empty() && frame.function == function) break;
  }
  return hash;
}

bool takes_or_retakes_lock(const Event& event) {
  return takes_lock(event.kind) || event.kind == EventKind::reenter;
}

/// Tells steps apart by their lines up to the innermost function of the user's.
Sites sites_like(const IndexedRun& failing, const CriticalStep& step) {
  const Frames frames = failing.frames_of(step);
  return Sites(frames.empty() ? "" : frames.front().function);
}

}  // namespace

const CallStack& stack_of(const Run& run, std::uint32_t event) {
  return stack_at(run, run.events[event].call_stack);
}

Sites::Site Sites::of(const CallStack& stack, EventKind kind) const {
  return mix(hash_of_lines(stack, function_), static_cast<std::uint64_t>(kind));
}

Sites::Site Sites::of(const Run& run, std::uint32_t event) const {
  const CallStack& stack = stack_of(run, event);
  const auto [entry, is_new] = known_.try_emplace(&stack);
  if (is_new) entry->second = hash_of_lines(stack, function_);
  return mix(entry->second, static_cast<std::uint64_t>(run.events[event].kind));
}

bool Sites::is_inside(const CallStack& stack) const {
  return function_.empty() || stack.source.empty() ||
         std::ranges::count(stack.source, function_, &SourceLine::function) > 0;
}

Places::Places(const KnownRuns& known) {
  for (const IndexedRun& indexed : known) {
    const Run& run = indexed.run();
    std::vector<std::uint64_t> kinds(run.call_stacks.size() + 1);  // that each stack has had
    for (const Event& event : run.events) {
      const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(event.kind);
      std::uint64_t& seen = kinds[std::min<std::size_t>(event.call_stack, kinds.size() - 1)];
      if ((std::exchange(seen, seen | bit) & bit) == 0)
        add(stack_at(run, event.call_stack), event.kind);
    }
    if (!run.failure) continue;
    for (const Waiter& waiter : run.failure->waiters)
      add(stack_at(run, waiter.call_stack), waiter.operation);
  }
}

Places::Known& Places::add(const CallStack& stack, EventKind kind) {
  return places_.try_emplace(Constraint::Place::key_of(stack.stack_hash, kind), Known{&stack, kind})
      .first->second;
}

void Places::give(Constraint::Role role, const CallStack& stack, EventKind kind) {
  add(stack, kind).roles |= role;
}

void Places::give(Constraint::Role role, const Sites& sites, const std::set<Sites::Site>& wanted) {
  for (auto& [key, known] : places_) {
    if (wanted.contains(sites.of(*known.stack, known.kind))) known.roles |= role;
  }
}

std::vector<Constraint::Place> Places::all() const {
  std::vector<Constraint::Place> places;
  places.reserve(places_.size());
  for (const auto& [key, known] : places_)
    places.push_back({key, location_of(*known.stack), known.roles});
  return places;
}

std::vector<Constraint::Place> Places::with_roles() const {
  std::vector<Constraint::Place> places = all();
  std::erase_if(places, [](const Constraint::Place& place) { return place.roles == 0; });
  return places;
}

void give_to_line(Places& places, Constraint::Role role, const IndexedRun& failing,
                  const CriticalStep& step) {
  const Sites sites = sites_like(failing, step);
  places.give(role, step.call_stack, step.kind);
  places.give(role, sites, {sites.of(step)});
}

Addresses objects_at(const IndexedRun& indexed, const IndexedRun& failing,
                     const CriticalStep& step) {
  const Sites sites = sites_like(failing, step);
  const Sites::Site site = sites.of(step);
  Addresses objects;
  for (std::uint32_t index = 0; index < indexed.size(); ++index) {
    if (indexed[index].kind == step.kind && sites.of(indexed.run(), index) == site)
      objects.insert(indexed[index].address);
  }
  return objects;
}

void add_rivals(Places& places, const IndexedRun& indexed, const Addresses& locks) {
  for (const std::uint64_t address : locks) {
    for (const std::uint32_t use : indexed.uses_of(address)) {
      if (takes_or_retakes_lock(indexed[use]))
        places.give(Constraint::kRival, stack_of(indexed.run(), use), indexed[use].kind);
    }
  }
}

}  // namespace stressmin
