#include "monitor/engine/mutator.hpp"

#include <algorithm>

#include "monitor/engine/engine.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// A critical section whose lock has been dropped, or is to be split.
struct Section {
  ThreadIndex thread;
  void* lock;
  const LockType* type;
  std::uint32_t outer_entries;  // how many times the thread held the lock before
  bool is_at_the_line = false;  // its last operation was
  bool is_retaking = false;
};

constinit RunLocal<std::vector<Section>, AtCheckpoint::is_copied> sections;

/// Returns the thread's innermost section of this lock, or of any if that is null.
Section* innermost_section(const Thread& self, const void* lock = nullptr) {
  if (!sections.exists()) return nullptr;
  const auto found = std::find_if(sections->rbegin(), sections->rend(), [&](const Section& each) {
    return each.thread == self.index && (lock == nullptr || each.lock == lock);
  });
  return found == sections->rend() ? nullptr : &*found;
}

void end_section(Thread& self, const Section* section) {
  sections->erase(sections->begin() + (section - sections->data()));
  if (self.scopes.intercepts_accesses())
    self.scopes.intercept_accesses(innermost_section(self) != nullptr);
}

std::uint32_t own_entries(const Thread& self, const Section& section) {
  return section.type->entries(self, section.lock) - section.outer_entries;
}

}  // namespace

Mutator::Mutator(Mutant mutant, LoadedModules& modules, bool is_of_this_program)
    : mutant_(std::move(mutant)), modules_(modules), is_of_this_program_(is_of_this_program) {
  find_addresses();
}

void Mutator::find_addresses() {
  const InterpositionOff interposition_off;
  modules_.refresh();
  calls_ = addresses_of(mutant_.calls);
  locks_ = addresses_of(mutant_.locks);
}

Mutator::Addresses Mutator::addresses_of(const CallSites& calls) const {
  Addresses addresses{.depth = calls.depth};
  for (const Module& module : modules_.all()) {
    const bool is_program = &module == modules_.all().data();
    if (is_program && !is_of_this_program_) continue;
    for (const CallSite& site : calls.sites) {
      if (site.module == (is_program ? "" : file_name(module.path)))
        addresses.sorted.push_back(module.bias + site.offset);
    }
  }
  std::ranges::sort(addresses.sorted);
  return addresses;
}

bool Mutator::Addresses::lead_to(const Thread& self, Caller caller) const {
  return engine->resolver().call_stacks().passes_through(sorted, depth, caller, self.stack);
}

bool Mutator::reaches_the_line(const Thread& self, Caller caller) const {
  if (!calls_.lead_to(self, caller)) return false;
  engine->status().raise(Notice::mutant_reached);
  return true;
}

std::optional<Operator> Mutator::meet(Thread& self, Operators allowed, Caller caller) {
  // Some sites may lie in a library that the test opens by itself.
  if (calls_.sorted.size() < mutant_.calls.sites.size() && modules_.changed()) find_addresses();
  if (self.scopes.intercepts_accesses()) meet_access(self, caller);
  const bool applies = allowed.has(mutant_.mutation);
  // A notify of the C++ library that finds no waiter has been reached, though nothing applies.
  const bool is_worth_a_look = applies || !engine->status().has(Notice::mutant_reached);
  return is_worth_a_look && reaches_the_line(self, caller) && applies
             ? std::optional(mutant_.mutation)
             : std::nullopt;
}

std::optional<Operator> Mutator::meet_lock(Thread& self, void* lock, const LockType& type,
                                           Caller caller) {
  const std::optional<Operator> mutation = meet(self, type.operators, caller);
  const bool is_to_be_split =
      mutant_.mutation == Operator::split_lock && locks_.lead_to(self, caller);
  if (mutation != Operator::drop_lock && !is_to_be_split) return mutation;
  if (const Section* outer = innermost_section(self); outer != nullptr && outer->is_retaking)
    return std::nullopt;
  const Section section{self.index, lock, &type, type.entries(self, lock)};
  if (is_to_be_split) self.scopes.intercept_accesses(true);
  const InterpositionOff interposition_off;
  sections->push_back(section);
  return mutation;
}

bool Mutator::meet_unlock(Thread& self, void* lock) {
  const Section* section = innermost_section(self, lock);
  const bool is_dropped = mutant_.mutation == Operator::drop_lock;
  // A recursive lock may have been entered once more inside the section.
  if (section == nullptr || section->is_retaking ||
      own_entries(self, *section) > (is_dropped ? 0 : 1))
    return false;
  end_section(self, section);
  return is_dropped;
}

bool Mutator::meet_wait(Thread& self, void* mutex) {
  return mutant_.mutation == Operator::drop_lock && meet_unlock(self, mutex);
}

void Mutator::meet_access(Thread& self, Caller caller) {
  Section* section = innermost_section(self);
  if (section->is_retaking) return;
  // The attempt to take the lock may have failed.
  if (own_entries(self, *section) == 0) return end_section(self, section);
  const bool is_at_the_line = reaches_the_line(self, caller);
  if (std::exchange(section->is_at_the_line, is_at_the_line) || !is_at_the_line) return;
  section->is_retaking = true;
  section->type->retake(self, section->lock, caller);
  // Other threads have begun and ended sections meanwhile.
  innermost_section(self)->is_retaking = false;
}

}  // namespace stressmin
