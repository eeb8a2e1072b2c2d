#include "monitor/engine/set_up/stand_ins.hpp"

#include <algorithm>

namespace stressmin {

void SetUpListener::tell(AnalysisListener& listener) const {
  for (const AddressRange memory : facts.benign_memory)
    listener.on_benign_memory(memory.low, memory.high - memory.low);
  for (const AnalysisEvent& event : facts.held_locks) listener.on_event(event);
}

const Failure* SetUpListener::on_event(const AnalysisEvent& event) {
  std::vector<AnalysisEvent>& held = facts.held_locks;
  if ((event.flags & kFailed) != 0) return nullptr;
  if (takes_lock(event.kind) || event.kind == EventKind::reenter) {
    held.push_back(event);
  } else if (event.kind == EventKind::unlock) {
    const auto taken =
        std::ranges::find(held.rbegin(), held.rend(), event.address, &AnalysisEvent::address);
    if (taken != held.rend()) held.erase(taken.base() - 1);
  }
  return nullptr;
}

}  // namespace stressmin
