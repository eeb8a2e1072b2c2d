#include "replay/outcome/racing_events.hpp"

#include "replay/conflict.hpp"

namespace stressmin {

std::vector<std::uint32_t> racing_events(const Run& run) {
  if (run.failure->mentions.empty() || run.events.empty()) return {};
  const Mention& first = run.failure->mentions.front();
  const auto last = static_cast<std::uint32_t>(run.events.size() - 1);
  const bool has_second = run.events[last].call_stack == run.failure->call_stack &&
                          run.events[last].thread == run.failure->thread;
  std::vector<std::uint32_t> events;
  for (std::uint32_t index = last + 1; index-- > 0 && events.empty();) {
    const Event& event = run.events[index];
    if (event.thread == first.thread && event.call_stack == first.call_stack &&
        (!has_second || event.size == 0 || conflict(event, run.events[last]))) {
      events.push_back(index);
    }
  }
  if (has_second) events.push_back(last);
  return events;
}

}  // namespace stressmin
