#include "trace/locks.hpp"

#include <algorithm>

namespace stressmin {

bool follow_locks(const Run& run, std::uint32_t event, std::vector<std::uint32_t>& held) {
  const Event& step = run.events[event];
  if ((step.flags & kFailed) != 0) return false;
  if (takes_lock(step.kind) || step.kind == EventKind::reenter) {
    held.push_back(event);
    return true;
  }
  const std::uint64_t released = step.kind == EventKind::wait ? step.value : step.address;
  const auto is_released = [&](std::uint32_t lock) { return run.events[lock].address == released; };
  if (step.kind == EventKind::wait) return std::erase_if(held, is_released) > 0;
  if (step.kind != EventKind::unlock) return false;
  const auto last = std::find_if(held.rbegin(), held.rend(), is_released);
  if (last == held.rend()) return false;
  held.erase(std::next(last).base());
  return true;
}

std::vector<std::uint32_t> locks_held(const Run& run, ThreadIndex thread, std::size_t event) {
  std::uint32_t begin = 0;
  for (const Gap& gap : run.gaps) begin = gap.before <= event ? gap.before : begin;
  std::vector<std::uint32_t> held;
  for (std::uint32_t index = begin; index < event; ++index) {
    if (run.events[index].thread == thread) follow_locks(run, index, held);
  }
  return held;
}

}  // namespace stressmin
