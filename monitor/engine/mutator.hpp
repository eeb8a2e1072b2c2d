#pragma once

#include <vector>

#include "monitor/engine/interceptor.hpp"
#include "trace/symbols/loaded_modules.hpp"

namespace stressmin {

/// Makes the program behave as a mutant of it would.
///
/// An operation is mutated if one of the mutant's call sites is on its stack. So a lock counts at
/// the user's line, whatever guards and wrappers lie between. What is dropped is no step, so the
/// run is that of a program which was written without it.
class Mutator final : public Interceptor {
 public:
  /// The sites in the program itself count only if this process runs that program.
  Mutator(Mutant mutant, LoadedModules& modules, bool is_of_this_program);

  std::optional<Operator> meet(Thread& self, Operators allowed, Caller caller) override;
  std::optional<Operator> meet_lock(Thread& self, void* lock, const LockType& type,
                                    Caller caller) override;
  bool meet_unlock(Thread& self, void* lock) override;
  bool meet_wait(Thread& self, void* mutex) override;
  void meet_access(Thread& self, Caller caller) override;

 private:
  /// Call sites, as they lie in this process.
  struct Addresses {
    [[nodiscard]] bool lead_to(const Thread& self, Caller caller) const;

    std::vector<std::uintptr_t> sorted;
    std::uint32_t depth = 0;
  };

  [[nodiscard]] Addresses addresses_of(const CallSites& calls) const;
  void find_addresses();
  [[nodiscard]] bool reaches_the_line(const Thread& self, Caller caller) const;

  Mutant mutant_;
  LoadedModules& modules_;
  bool is_of_this_program_;
  Addresses calls_;
  Addresses locks_;
};

}  // namespace stressmin
