#pragma once

#include <set>
#include <vector>

#include "monitor/binary/rewriter/module_code.hpp"
#include "monitor/binary/rewriter/patcher.hpp"
#include "trace/watch.hpp"

namespace stressmin {

/// Gathers the probes for one module, and then puts them all in.
class ModuleRewriter {
 public:
  ModuleRewriter(const Module& module, ElfFile& file, ModuleCode::Filter filter = nullptr)
      : module_(module), file_(file), code_(module, file, filter) {}

  [[nodiscard]] const ModuleCode& code() const { return code_; }

  void watch_all_memory();

  /// Watches what the compiler's hooks leave out. Returns whether that has an atomic update or a
  /// fence.
  bool watch_beside_hooks();

  /// Watches the functions that have been decoded, as the inside of a library.
  void watch_library(Probe::Origin origin);

  /// Returns whether its threads can wait by means of its own, for which it has to be seen whole.
  [[nodiscard]] bool waits_by_itself();
  [[nodiscard]] std::uint64_t left_alone() const { return totals_.left_alone; }

  /// Returns false if no function begins there. A primitive's own memory accesses are watched in
  /// any case, or a thread that spins in it would never let the others run.
  bool watch_function(std::uintptr_t address, std::size_t number, bool watches_inside);

  /// `return_stack_hashes` gets those that now have a probe.
  ObservedCode::Rewritten apply(Patcher& patcher, std::set<std::uintptr_t>& return_stack_hashes);

 private:
  [[nodiscard]] bool uses_wide_registers();
  using Function = ModuleCode::Function;

  void watch_memory_from(Function& root);
  void watch_memory_in(const Function& function, bool only_in_primitives,
                       Probe::Origin origin = Probe::Origin::request);
  void redirect_copies() const;
  /// Returns false if the instruction cannot take a probe.
  bool add(const Probe& probe, const Function& function);

  const Module& module_;
  ElfFile& file_;
  ModuleCode code_;
  std::vector<Probe> probes_;
  std::set<const Function*> watched_;
  ObservedCode::Rewritten totals_;
};

}  // namespace stressmin
