#include "search/coverage.hpp"

#include <algorithm>
#include <unordered_set>

namespace stressmin {
namespace {

/// The tasks of a curve are in the order in which they came.
void extend(Coverage::Curve& total, std::uint64_t earlier_runs, const Coverage::Curve& part) {
  const std::unordered_set<std::uint64_t> known(total.tasks.begin(), total.tasks.end());
  std::size_t next = 0;
  for (const Coverage::Curve::Point& point : part.points) {
    const std::size_t before = total.tasks.size();
    for (; next < point.tasks; ++next) {
      if (!known.contains(part.tasks[next])) total.tasks.push_back(part.tasks[next]);
    }
    if (total.tasks.size() > before)
      total.points.push_back({earlier_runs + point.runs, total.tasks.size()});
  }
}

}  // namespace

void add_to(Coverage& total, std::uint64_t earlier_runs, const Coverage& part) {
  total.is_saturated = part.is_saturated && (total.is_saturated || total.curves.empty());
  total.curves.resize(part.curves.size());
  for (std::size_t index = 0; index < part.curves.size(); ++index) {
    total.curves[index].metric = part.curves[index].metric;
    extend(total.curves[index], earlier_runs, part.curves[index]);
  }
  total.warnings = std::max(total.warnings, part.warnings);
  total.is_partial |= part.is_partial;
  total.has_more_lines |= part.has_more_lines;
  for (const Coverage::Line& line : part.lines) {
    const auto same = std::ranges::find_if(total.lines, [&](const Coverage::Line& known) {
      return known.location == line.location && known.function == line.function &&
             known.is_lock == line.is_lock;
    });
    (same == total.lines.end() ? total.lines.emplace_back(line) : *same).is_contended |=
        line.is_contended;
  }
}

}  // namespace stressmin
