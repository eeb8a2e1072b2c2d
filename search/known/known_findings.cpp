// An entry matches what it would in ThreadSanitizer: the function, the file or the module of any
// frame of a report's stacks, which include those at which its threads were started, or the name or
// the module of a global that is raced on.

#include "search/known/known_findings.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

using Stacks = std::vector<CallStackIndex>;

/// ThreadSanitizer has a function's name with its namespaces and parameters, and reports do not.
bool matches_frame(const Suppression& entry, const Run& run, const SourceLine& frame) {
  return entry.matches(frame.function) || entry.matches(frame.file) ||
         entry.matches(run.modules[frame.code.module].path) ||
         (!frame.linkage_name.empty() && entry.matches(demangle(frame.linkage_name)));
}

bool matches_any_frame(const Suppression& entry, const Run& run, const Stacks& stacks) {
  const auto is_match = [&](const SourceLine& frame) { return matches_frame(entry, run, frame); };
  return std::ranges::any_of(stacks, [&](CallStackIndex stack) {
    return stack != kNone && (std::ranges::any_of(run.call_stacks[stack].library, is_match) ||
                              std::ranges::any_of(run.call_stacks[stack].source, is_match));
  });
}

bool matches_innermost_frame(const Suppression& entry, const Run& run, const Stacks& stacks) {
  return std::ranges::any_of(stacks, [&](CallStackIndex index) {
    if (index == kNone) return false;
    const CallStack& stack = run.call_stacks[index];
    const Frames frames = stack.library.empty() ? stack.source : stack.library;
    if (frames.empty()) return false;
    return entry.type == "race_top" ? matches_frame(entry, run, frames.front())
                                    : entry.matches(run.modules[frames.front().code.module].path);
  });
}

void add_spawn_of(ThreadIndex thread, const Run& run, Stacks& stacks) {
  const auto spawn = std::ranges::find_if(run.events, [&](const Event& event) {
    return event.kind == EventKind::spawn && event.value == thread;
  });
  if (spawn != run.events.end()) stacks.push_back(spawn->call_stack);
}

/// ThreadSanitizer takes a use after free for a race, and has a type for the misuse of a mutex.
bool is_of_kind(const Suppression& entry, const Failure& failure) {
  return entry.type == name_of(failure.kind) ||
         (entry.type == "race" && failure.kind == FailureKind::memory &&
          failure.variety.starts_with("use after free")) ||
         (entry.type == "mutex" && failure.kind == FailureKind::misuse);
}

}  // namespace

KnownFindings::KnownFindings(Suppressions entries, bool accepts_all)
    : entries_(std::move(entries)), accepts_all_(accepts_all) {
  // These two are for reports that only ThreadSanitizer makes.
  std::erase_if(entries_, [](const Suppression& entry) {
    return entry.type == "thread" || entry.type == "signal";
  });
  for (const Suppression& entry : entries_) counts_[entry.text()];
}

std::optional<std::string> KnownFindings::find(const StableName& name, auto is_match) {
  const auto found = std::ranges::find_if(entries_, [&](const Suppression& entry) {
    return entry.text() == name.entry() || is_match(entry);
  });
  if (found != entries_.end()) return found->text();
  return accepts_all_ ? std::optional(name.entry()) : std::nullopt;
}

std::optional<std::string> KnownFindings::entry_for_failure(const Run& run) {
  const Failure& failure = *run.failure;
  if (failure.kind == FailureKind::race) return entry_for(run, failing_race_of(run));
  Stacks stacks = {failure.call_stack};
  for (const Waiter* waiter : chief_waiters(failure)) stacks.push_back(waiter->call_stack);
  for (const Mention& mention : failure.mentions) {
    if (mention.what != "allocated") stacks.push_back(mention.call_stack);
  }
  const StableName name = stable_name_of_failure(run);
  return find(name, [&](const Suppression& entry) {
    if (entry.type != name.type && !is_of_kind(entry, failure)) return false;
    return entry.pattern == '^' + name.text + '$' || matches_any_frame(entry, run, stacks) ||
           (!run.modules.empty() && entry.matches(run.modules.front().path));
  });
}

std::optional<std::string> KnownFindings::entry_for(const Run& run, const DetectorReport& race) {
  if (!may_suppress() || race.accesses.empty()) return std::nullopt;
  Stacks accesses;
  Stacks all;
  for (const DetectorReport::Access& access : race.accesses) {
    accesses.push_back(access.call_stack);
    all.push_back(access.call_stack);
    add_spawn_of(access.thread, run, all);
  }
  return find(stable_name_of(run, race), [&](const Suppression& entry) {
    if (entry.type == "race_top" || entry.type == "called_from_lib")
      return matches_innermost_frame(entry, run, accesses);
    return entry.type == "race" && (matches_any_frame(entry, run, all) ||
                                    matches_global(entry, run, race.accesses.front().address));
  });
}

bool KnownFindings::matches_global(const Suppression& entry, const Run& run,
                                   std::uint64_t address) {
  const auto module = std::ranges::find_if(
      run.modules, [&](const Module& each) { return address >= each.begin && address < each.end; });
  if (module == run.modules.end()) return false;
  ElfFile& file = files_.try_emplace(module->path, module->path).first->second;
  const ElfFile::Symbol* symbol = file.symbol_at(address - module->bias);
  return entry.matches(module->path) ||
         (symbol != nullptr && entry.matches(demangle(symbol->name)));
}

}  // namespace stressmin
