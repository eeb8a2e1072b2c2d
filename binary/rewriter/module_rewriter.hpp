#pragma once

#include <set>
#include <vector>

#include "binary/rewriter/module_code.hpp"
#include "binary/rewriter/patcher.hpp"
#include "trace/watch.hpp"

namespace stressmin {

/// Gathers the probes for one module, and then puts them all in.
class ModuleRewriter {
 public:
  ModuleRewriter(const Module& module, ElfFile& file)
      : module_(module), file_(file), code_(module, file) {}

  [[nodiscard]] const ModuleCode& code() const { return code_; }
  [[nodiscard]] bool uses_wide_registers();

  void watch_all_memory();

  /// Returns false if no function begins there. A primitive's own memory accesses are watched in
  /// any case, or a thread that spins in it would never let the others run.
  bool watch_function(std::uintptr_t address, std::size_t number, bool watches_inside);

  /// `return_stack_hashes` gets those that now have a probe.
  ObservedCode::Rewritten apply(Patcher& patcher, std::set<std::uintptr_t>& return_stack_hashes);

 private:
  using Function = ModuleCode::Function;

  void watch_memory_from(Function& root);
  void watch_memory_in(const Function& function, bool only_in_primitives);
  void redirect_copies() const;
  /// Returns false if the instruction cannot take a probe.
  bool add(const Probe& probe, const Function& function);

  const Module& module_;
  const ElfFile& file_;
  ModuleCode code_;
  std::vector<Probe> probes_;
  std::set<const Function*> watched_;
  ObservedCode::Rewritten totals_;
};

}  // namespace stressmin
