// Which lock guards some memory is not written anywhere, but the run shows which locks are held at
// each of its accesses.

#include "explain/facts/guards.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"
#include "replay/conflict.hpp"
#include "replay/outcome/racing_events.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// So many accesses to a variable are looked at on each side of a race.
constexpr std::ptrdiff_t kMostAccesses = 2000;

/// How one lock is used around the accesses to one variable.
struct Guard {
  /// A lock that only readers hold guards nothing.
  [[nodiscard]] auto weight() const {
    return std::tuple(covers_a_write, kinship, sections.size(), threads.size(), lines.size(),
                      depth);
  }

  std::uint32_t access = kNone;    // the nearest of those that hold it
  std::uint32_t lock = kNone;      // where that has taken it
  std::set<std::string> sections;  // by their functions
  std::vector<SourceLine> holders;
  std::set<std::string> lines;
  std::set<ThreadIndex> threads;
  bool covers_a_write = false;
  std::size_t kinship = 0;
  std::ptrdiff_t depth = 0;  // among the locks that are held there
};

bool is_shared(const Event& lock) {
  return lock.kind == EventKind::lock_shared || (lock.flags & kShared) != 0;
}

/// Returns the length of the name of the lock's object if the variable is part of that too, or 0.
std::size_t kinship_of(const std::string& lock, const std::string& variable) {
  const std::size_t owner = lock.find_last_of(".>") + 1;
  return variable.starts_with(lock.substr(0, owner)) ? owner : 0;
}

/// Returns the caller of the innermost function, unless that is only the body of the test.
std::string caller_of(Frames frames) {
  if (frames.size() < 2) return {};
  const std::string_view caller = without_lambda(frames[1].function);
  return caller == "main" || caller.starts_with("stressmin_body_") ? "" : frames[1].function;
}

/// Returns the frames of the access from the function on that holds the lock. The lock's own frames
/// may be those of a guard.
Frames holder_of(const IndexedRun& failing, std::uint32_t access, std::uint32_t lock) {
  const Frames frames = failing.frames_of(access);
  const std::optional<CommonFrame> common = common_frame(frames, failing.frames_of(lock));
  return frames.subspan(common ? common->in_first : 0);
}

/// Returns the lock that is held at most of the lines which access the same memory.
Guard guard_of(const IndexedRun& failing, std::uint32_t event, auto is_candidate) {
  const std::span<const std::uint32_t> uses = failing.uses_of(failing[event].address);
  const auto at = std::ranges::lower_bound(uses, event);
  const auto distance_of = [&](std::uint32_t use) {
    return use < event ? event - use : use - event;
  };
  std::map<std::uint64_t, Guard> guards;
  std::set<std::tuple<std::uint64_t, CallStackIndex, ThreadIndex>> seen;
  for (const std::uint32_t use : std::span(at - std::min(at - uses.begin(), kMostAccesses),
                                           at + std::min(uses.end() - at, kMostAccesses))) {
    const Event& access = failing[use];
    if (!accesses_memory(access.kind) ||
        !overlap(footprint_of(access), footprint_of(failing[event])))
      continue;
    for (const std::uint32_t lock : failing.locks_at(use)) {
      const std::uint64_t address = failing[lock].address;
      if (!is_candidate(address)) continue;
      Guard& guard = guards.try_emplace(address, Guard{use, lock}).first->second;
      // Further away, the memory may have been that of an earlier or a later object.
      if (distance_of(use) < distance_of(guard.access)) {
        guard.access = use;
        guard.lock = lock;
      }
      if (!seen.emplace(address, access.call_stack, access.thread).second) continue;
      const Frames holder = holder_of(failing, use, lock);
      guard.lines.insert(location_of(failing.run(), holder));
      if (!holder.empty()) guard.holders.push_back(holder.front());
      guard.sections.insert(function_of(holder));
      guard.threads.insert(access.thread);
      guard.depth = std::ranges::find(failing.locks_at(use), lock) - failing.locks_at(use).begin();
      guard.kinship = kinship_of(object_of(failing.run(), lock), object_of(failing.run(), event));
      guard.covers_a_write |= modifies_object(access);
    }
  }
  const auto best =
      std::ranges::max_element(guards, {}, [](const auto& entry) { return entry.second.weight(); });
  return best == guards.end() ? Guard() : best->second;
}

/// Returns the functions that the run calls with the lock held, and that leave it alone.
std::set<std::string> helpers_under(const IndexedRun& failing, std::uint64_t lock) {
  std::set<std::string> helpers;
  std::set<std::pair<CallStackIndex, CallStackIndex>> seen;
  for (std::uint32_t event = 0; event < failing.size(); ++event) {
    const std::uint32_t taken = failing.lock_at(event, lock);
    if (taken == kNone || !accesses_memory(failing[event].kind) ||
        !seen.emplace(failing[event].call_stack, failing[taken].call_stack).second)
      continue;
    const Frames frames = failing.frames_of(event);
    const std::optional<CommonFrame> common = common_frame(frames, failing.frames_of(taken));
    for (const SourceLine& frame : frames.first(common ? common->in_first : 0))
      helpers.insert(frame.function);
  }
  for (const std::uint32_t use : failing.uses_of(lock)) {
    if (failing[use].kind == EventKind::unlock) helpers.erase(function_of(failing.frames_of(use)));
  }
  return helpers;
}

/// Returns the frames of the function that has let the lock go, if that was called by the one that
/// had taken it, and the step is still inside that one.
Frames last_to_let_go(const IndexedRun& failing, std::uint32_t bare, std::uint64_t lock) {
  const std::uint32_t unlock = failing.use_before(lock, bare, [&](const Event& event) {
    return event.thread == failing[bare].thread && event.kind == EventKind::unlock;
  });
  const std::uint32_t taken = unlock == kNone ? kNone : failing.lock_at(unlock, lock);
  if (taken == kNone || failing.next(taken) == unlock) return {};
  const Frames taker = failing.frames_of(taken);
  const Frames releaser = holder_of(failing, failing.previous(unlock), unlock);
  const std::optional<CommonFrame> section = common_frame(taker, releaser);
  if (!section || section->in_second == 0) return {};
  const std::optional<CommonFrame> common =
      common_frame(taker.subspan(section->in_first), failing.frames_of(bare));
  return common && common->in_first == 0 ? releaser : Frames();
}

/// The lock belongs at the level at which the others take it.
Mistake lack_of(const IndexedRun& failing, std::uint32_t bare, std::uint32_t guarded,
                const Guard& guard) {
  Mistake mistake{.kind = Mistake::Kind::missing_lock,
                  .steps = {failing.step(bare), failing.step(guarded)},
                  .lock = object_of(failing.run(), guard.lock),
                  .guarded_places = static_cast<std::uint32_t>(guard.lines.size())};
  if (const auto held = failing.locks_at(bare); !held.empty())
    mistake.other_lock = object_of(failing.run(), held.back());
  const std::set<std::string> helpers = helpers_under(failing, failing[guard.lock].address);
  Frames frames = failing.frames_of(bare);
  while (frames.size() > 1 && helpers.contains(frames.front().function)) frames = frames.subspan(1);
  const auto level_of = [&](Frames own) {
    const SourceLine* innermost = nullptr;
    for (const SourceLine& holder : guard.holders) {
      const SourceLine* found = frame_beside(own, {&holder, 1});
      if (found != nullptr && (innermost == nullptr || found < innermost)) innermost = found;
    }
    return innermost;
  };
  const SourceLine* level = level_of(frames);
  if (level != nullptr) frames = frames.subspan(static_cast<std::size_t>(level - frames.data()));
  const Frames provider = provider_of_lock(frames);
  mistake.function = function_of(provider);
  // A function that the run has never called under the lock may yet be meant to be.
  if (provider.size() == frames.size() &&
      (level == nullptr || (frames.size() > 1 && level_of(frames.subspan(1, 1)) != nullptr)))
    mistake.caller = caller_of(frames);
  // It then has to be taken again between there and the access.
  const Frames releaser = last_to_let_go(failing, bare, failing[guard.lock].address);
  if (const std::optional<CommonFrame> common = common_frame(releaser, failing.frames_of(bare))) {
    mistake.function = releaser[common->in_first].function;
    mistake.caller.clear();
    if (common->in_first > 0) mistake.callee = function_of(releaser);
  }
  return mistake;
}

}  // namespace

Frames provider_of_lock(Frames frames) {
  std::size_t provider = 0;
  for (std::size_t depth = 0; depth + 1 < frames.size(); ++depth) {
    if (frames[depth].is_handed_a_lock) {
      provider = depth + 1;
    } else if (provider != 0 ||
               frame_beside(frames.subspan(depth + 1, 1), frames.first(1)) == nullptr) {
      break;
    }
  }
  return frames.subspan(provider);
}

bool races(const IndexedRun& failing, std::uint32_t a, std::uint32_t b) {
  const auto is_unsynchronized = [&](std::uint32_t event) {
    return is_plain_access(failing[event].kind) || failing[event].kind == EventKind::free;
  };
  return conflict(failing[a], failing[b]) && (is_unsynchronized(a) || is_unsynchronized(b)) &&
         !failing.may_be_ordered(std::min(a, b), std::max(a, b));
}

bool is_part_of_destruction(const IndexedRun& failing, std::uint32_t event) {
  const auto destroys = [](const SourceLine& frame) {
    return unqualified(frame.function).starts_with('~') ||
           frame.function.find("default_delete") != std::string::npos ||
           file_name(frame.file).starts_with("shared_");
  };
  const Frames frames = failing.frames_of(event);
  if (!frames.empty() && unqualified(frames.front().function).starts_with('~')) return true;
  if (failing[event].kind != EventKind::free) return false;
  const std::vector<SourceLine> library = failing.step(event).call_stack.library;
  return library.empty() || std::ranges::any_of(library, destroys);
}

std::optional<Mistake> breach_of_guard(const IndexedRun& failing, std::uint32_t own,
                                       std::uint32_t other) {
  for (const auto& [write, access] : {std::pair(own, other), std::pair(other, own)}) {
    for (const std::uint32_t lock : failing.locks_at(write)) {
      if (is_shared(failing[lock]) && modifies_object(failing[write]) &&
          failing.lock_at(access, failing[lock].address) != kNone)
        return Mistake{.kind = Mistake::Kind::shared_lock,
                       .steps = {failing.step(write), failing.step(access)},
                       .function = function_of(failing.frames_of(lock)),
                       .lock = object_of(failing.run(), lock)};
    }
  }
  const std::uint32_t variable = accesses_memory(failing[own].kind) ? own : other;
  const Guard guard = guard_of(failing, variable, [](std::uint64_t /*any*/) { return true; });
  if (!guard.covers_a_write) return std::nullopt;
  const std::uint64_t lock = failing[guard.lock].address;
  const bool is_own_guarded = failing.lock_at(own, lock) != kNone;
  const bool is_other_guarded = failing.lock_at(other, lock) != kNone;
  const std::uint32_t bare = is_own_guarded ? other : own;
  // An object that is being destroyed is meant to have no other users, and so needs no lock.
  if (is_part_of_destruction(failing, bare)) return std::nullopt;
  return lack_of(failing, bare,
                 is_own_guarded     ? own
                 : is_other_guarded ? other
                                    : guard.access,
                 guard);
}

Mistake missing_lock(const IndexedRun& failing, std::uint32_t bare, std::uint32_t guarded,
                     std::uint64_t lock) {
  return lack_of(failing, bare, guarded,
                 guard_of(failing, guarded, [&](std::uint64_t each) { return each == lock; }));
}

Mistake no_lock(const CriticalStep& own, const CriticalStep& other, Frames frames) {
  return {.kind = Mistake::Kind::no_lock,
          .steps = {own, other},
          .function = function_of(frames),
          .caller = caller_of(frames)};
}

Findings in_failing_race(const IndexedRun& failing) {
  if (failing.run().failure->kind != FailureKind::race) return {};
  const std::vector<std::uint32_t> events = racing_events(failing.run());
  if (events.size() != 2) return {};
  const std::uint32_t late = events.back();
  std::optional<Mistake> mistake = breach_of_guard(failing, late, events.front());
  if (!mistake)
    mistake = no_lock(failing.step(late), failing.step(events.front()), failing.frames_of(late));
  return {{Finding::Rank::certain, 0, {}, std::move(mistake)}};
}

}  // namespace stressmin
