#include "monitor/kernel/branch.hpp"

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/processes/table.hpp"
#include "monitor/kernel/set_up.hpp"

namespace stressmin::kernel {
namespace {

struct Branch {
  void (*leave)() = nullptr;
  bool has_left = false;
};

constinit RunLocal<Branch> branch;

}  // namespace

bool can_branch() {
  return cpu::can_trap() && engine->status().lasting_change == LastingChange::none &&
         !process_table->sandbox.may_have_changed && engine->state().shared_mappings.empty() &&
         !holds_descriptors();
}

void watch_branch(void (*leave)()) { branch->leave = leave; }

void note_call_of_branch(const SystemCall& call) {
  if (!branch.exists() || is_repeatable(call)) return;
  branch->has_left = true;
  branch->leave();
}

bool has_stayed_in_branch() { return branch.exists() && !branch->has_left; }

}  // namespace stressmin::kernel
