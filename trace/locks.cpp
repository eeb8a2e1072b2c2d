#include "trace/locks.hpp"

#include <algorithm>

namespace stressmin {

std::vector<std::uint32_t> locks_held(const Run& run, ThreadIndex thread, std::size_t event) {
  std::uint32_t begin = 0;
  for (const Gap& gap : run.gaps) begin = gap.before <= event ? gap.before : begin;
  std::vector<std::uint32_t> held;
  for (std::uint32_t index = begin; index < event; ++index) {
    const Event& each = run.events[index];
    if (each.thread != thread || (each.flags & kFailed) != 0) continue;
    if (takes_lock(each.kind) || each.kind == EventKind::reenter) held.push_back(index);
    if (held.empty() || (each.kind != EventKind::unlock && each.kind != EventKind::wait)) continue;

    const std::uint64_t released = each.kind == EventKind::unlock ? each.address : each.value;
    const auto is_released = [&](std::uint32_t lock) {
      return run.events[lock].address == released;
    };
    if (each.kind == EventKind::wait) {
      std::erase_if(held, is_released);
    } else if (const auto last = std::find_if(held.rbegin(), held.rend(), is_released);
               last != held.rend()) {
      held.erase(std::next(last).base());
    }
  }
  return held;
}

}  // namespace stressmin
