#include "search/generate/check/executing.hpp"

namespace stressmin {
namespace {

std::uint32_t end_of(const Interval& call) { return call.has_ended() ? call.ended : UINT32_MAX; }

std::vector<std::size_t> find_overlapping(std::span<const Interval> calls) {
  std::vector<std::size_t> found;
  std::uint32_t latest_end = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const bool meets_next = i + 1 < calls.size() && !calls[i].precedes(calls[i + 1]);
    if (meets_next || latest_end > calls[i].began) found.push_back(i);
    latest_end = std::max(latest_end, end_of(calls[i]));
  }
  return found;
}

}  // namespace

std::vector<std::size_t> find_executing(std::span<const Interval> calls,
                                        std::optional<std::size_t> culprit) {
  const std::uint32_t moment = culprit ? end_of(calls[*culprit]) : UINT32_MAX;
  std::vector<std::size_t> running;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].began < moment && end_of(calls[i]) >= moment) running.push_back(i);
  }
  const std::vector<std::size_t> overlapping = find_overlapping(calls);
  const bool is_late =
      !overlapping.empty() && (running.empty() || running.front() > overlapping.back());
  return is_late ? overlapping : running;
}

}  // namespace stressmin
