#include "monitor/binary/rewriter/module_rewriter.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <tuple>

#include "monitor/binary/rewriter/detours.hpp"
#include "monitor/binary/rewriter/placement.hpp"
#include "monitor/engine/memory/address_space.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

bool is_for_memory(const Probe& probe) { return probe.kind < Probe::Kind::entry; }

}  // namespace

bool ModuleRewriter::uses_wide_registers() {
  return std::ranges::any_of(code_.functions(), [](const Function& function) {
    return (function.is_opaque && !function.is_skipped) ||
           std::ranges::any_of(function.instructions, &Instruction::uses_wide_registers);
  });
}

void ModuleRewriter::watch_all_memory() {
  for (const Function& function : code_.functions()) watch_memory_in(function, false);
  totals_.unlisted_bytes = code_.unlisted_bytes();
  redirect_copies();
}

bool ModuleRewriter::watch_beside_hooks() {
  bool orders = false;
  for (const Function& function : code_.functions()) {
    for (const Probe& probe : probes_beside_hooks(function)) {
      ++(add(probe, function) ? totals_.instructions : totals_.left_alone);
      orders |= probe.origin == Probe::Origin::assembly &&
                (probe.kind == Probe::Kind::atomic || probe.kind == Probe::Kind::fence);
    }
  }
  return orders;
}

void ModuleRewriter::watch_library(Probe::Origin origin) {
  for (const Function& function : code_.functions()) watch_memory_in(function, false, origin);
}

bool ModuleRewriter::waits_by_itself() {
  const bool can_use_futex = file_.imports("syscall") || file_.imports("sched_yield");
  return std::ranges::any_of(code_.functions(), [&](const Function& function) {
    return std::ranges::any_of(function.instructions, [&](const Instruction& each) {
      return synchronizes(each) && (each.access.kind == Probe::Kind::pause ||
                                    (can_use_futex && each.access.kind == Probe::Kind::atomic));
    });
  });
}

bool ModuleRewriter::watch_function(std::uintptr_t address, std::size_t number,
                                    bool watches_inside) {
  Function* function = code_.function_at(address);
  if (function == nullptr || function->begin != address ||
      !add({.instruction = address,
            .displacement = static_cast<std::int64_t>(number),
            .kind = Probe::Kind::entry},
           *function))
    return false;
  if (watches_inside) watch_memory_from(*function);
  // The other return stack hashes are found when the function is called, and mostly get the slower
  // trap.
  for (const Function& caller : code_.functions()) {
    for (const Instruction& call : caller.instructions) {
      if (call.flow == Instruction::Flow::call && call.target == address) {
        add({.instruction = call.end(), .kind = Probe::Kind::return_site}, caller);
      }
    }
  }
  return true;
}

ObservedCode::Rewritten ModuleRewriter::apply(Patcher& patcher,
                                              std::set<std::uintptr_t>& return_stack_hashes) {
  // No wide register lives across a call into another module, but one may be an argument.
  if (!uses_wide_registers()) {
    for (Probe& probe : probes_) probe.saves_wide_registers = !is_for_memory(probe);
  }
  std::ranges::sort(probes_, {}, [](const Probe& probe) {
    return std::tuple(probe.instruction, is_for_memory(probe), probe.displacement);
  });
  const auto position = [&](std::uintptr_t address) {
    return std::ranges::lower_bound(probes_, address, {}, &Probe::instruction);
  };
  for (const Function& function : code_.functions()) {
    const std::span<const Probe> probes(position(function.begin), position(function.end));
    if (!probes.empty()) totals_.trapped += add_detours(patcher, code_, function, probes);
  }
  for (const Probe& probe : probes_) {
    if (probe.kind == Probe::Kind::return_site) return_stack_hashes.insert(probe.instruction);
  }
  totals_.name = file_name(module_.path);
  return totals_;
}

void ModuleRewriter::watch_memory_from(Function& root) {
  for (std::vector<const Function*> due = {&root}; !due.empty();) {
    const Function& function = *due.back();
    due.pop_back();
    if (watched_.contains(&function)) continue;
    watch_memory_in(function, true);
    for (const Instruction& instruction : function.instructions) {
      if (const Function* reached = code_.function_at(instruction.target)) due.push_back(reached);
    }
  }
}

void ModuleRewriter::watch_memory_in(const Function& function, bool only_in_primitives,
                                     Probe::Origin origin) {
  watched_.insert(&function);
  totals_.left_alone += static_cast<std::uint64_t>(std::ranges::count(
      function.instructions, Instruction::Memory::unknown, &Instruction::memory));
  for (Probe probe : probes_for_memory(function, module_, code_.end_of_constants())) {
    probe.only_in_primitives = only_in_primitives;
    probe.origin = origin;
    ++(add(probe, function) ? totals_.instructions : totals_.left_alone);
  }
}

/// Sends memcpy and its kin to the hooks that the linker's --wrap sends instrumented code to.
void ModuleRewriter::redirect_copies() const {
  for (const ElfFile::Import& import : file_.imports()) {
    const bool copies = import.name.starts_with("mem") || import.name.starts_with("__mem");
    void* hook = copies && !import.is_shared
                     ? ::dlsym(RTLD_DEFAULT, std::string("__wrap_").append(import.name).c_str())
                     : nullptr;
    const std::uintptr_t slot = module_.bias + import.slot;
    if (hook != nullptr && ::mprotect(reinterpret_cast<void*>(slot - slot % kPageSize), kPageSize,
                                      PROT_READ | PROT_WRITE) == 0) {
      *reinterpret_cast<void**>(slot) = hook;
    }
  }
}

bool ModuleRewriter::add(const Probe& probe, const Function& function) {
  const auto found =
      std::ranges::lower_bound(function.instructions, probe.instruction, {}, &Instruction::address);
  if (function.is_opaque || found == function.instructions.end() || !can_be_patched(*found, code_))
    return false;
  probes_.push_back(probe);
  return true;
}

}  // namespace stressmin
