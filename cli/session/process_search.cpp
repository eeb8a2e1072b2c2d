#include "cli/session/process_search.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace stressmin {
namespace {

class ProcessSearch {
 public:
  ProcessSearch(ProcessExecutor& executor, const SearchOptions& options)
      : executor_(executor), options_(options) {}

  Summary run(bool& saw_threads) {
    const Deadline start = std::chrono::steady_clock::now();
    Summary first = search_one(0, options_.deadline, true);
    saw_threads = executor_.take_saw_threads();
    if (!has_children() || is_over()) return first;

    // Each run makes all children, so a share that is shorter than a few runs would show nothing.
    const auto least_share =
        std::max<Deadline::duration>(std::chrono::steady_clock::now() - start, kLeastSearchTime);
    const bool first_has_threads = std::exchange(saw_threads, true);
    bool has_ended = first.runs > first.cut_runs;
    std::optional<Summary> total;
    std::set<std::uint32_t> tried;
    std::vector<std::uint32_t> left_out;
    while (!is_over()) {
      std::vector<std::uint32_t> left;
      std::ranges::set_difference(executor_.threaded_children(), tried, std::back_inserter(left));
      if (first_has_threads && !tried.contains(0)) left.push_back(0);
      if (left.empty()) break;
      tried.insert(left.front());
      // While no run has ended, the latest child may be stuck, so it is searched however late.
      const bool may_be_stuck =
          !has_ended && left.front() == std::ranges::max(executor_.threaded_children());
      if (!may_be_stuck && std::chrono::steady_clock::now() >= options_.deadline) {
        left_out.push_back(left.front());
        continue;
      }
      Summary part = search_one(left.front(), end_of_share(left.size(), least_share), false);
      if (has_ended && part.unfinished && part.runs == 0) {
        left_out.push_back(left.front());
        part.unfinished.reset();
      }
      has_ended |= part.runs > part.cut_runs;
      total ? add_to(*total, std::move(part)) : static_cast<void>(total = std::move(part));
    }
    executor_.take_saw_threads();
    if (!total) total = std::move(first);
    if (!left_out.empty() && found_ == 0) {
      total->exhaustion.reset();
      options_.on_warning(warning::ProcessesLeftOut{left_out});
    }
    if (found_ == 0 && set_aside_) {
      executor_.select_process(set_aside_->first);
      options_.on_finding(std::move(set_aside_->second));
      total->occurrences = {1};
    }
    return std::move(*total);
  }

 private:
  [[nodiscard]] bool has_children() const { return !executor_.threaded_children().empty(); }
  [[nodiscard]] bool is_over() const {
    return (found_ > 0 && !options_.keeps_going) || was_interrupted();
  }

  [[nodiscard]] Deadline end_of_share(std::size_t shares, Deadline::duration least) const {
    if (options_.deadline == Deadline::max()) return options_.deadline;
    const Deadline now = std::chrono::steady_clock::now();
    const auto share = std::max((options_.deadline - now) / static_cast<int>(shares), least);
    return std::min(now + share, options_.deadline);
  }

  /// A parent that fails may only be passing on the failure of a child, which the search of that
  /// child will describe better. So such a failure counts only if no other is found.
  Summary search_one(std::uint32_t process, Deadline deadline, bool is_first) {
    executor_.select_process(process);
    SearchOptions options = options_;
    options.deadline = deadline;
    if (!is_first) options.settings.corpus = nullptr;
    if (is_first) options.is_pointless = [&] { return has_children(); };
    std::vector<bool> counts;
    options.on_finding = [&](ConfirmedFailure confirmed) {
      const bool is_own =
          process == 0 ? !is_first || !has_children() : confirmed.run.failure->thread != kNone;
      counts.push_back(is_own);
      found_ += is_own ? 1 : 0;
      if (is_own) return options_.on_finding(std::move(confirmed));
      if (!set_aside_) set_aside_.emplace(process, std::move(confirmed));
    };
    Summary summary = search(executor_.testbed(), options);
    for (std::size_t index = counts.size(); index-- > 0;) {
      if (!counts[index])
        summary.occurrences.erase(summary.occurrences.begin() + static_cast<std::ptrdiff_t>(index));
    }
    return summary;
  }

  ProcessExecutor& executor_;
  const SearchOptions& options_;
  std::size_t found_ = 0;
  std::optional<std::pair<std::uint32_t, ConfirmedFailure>> set_aside_;
};

}  // namespace

Summary search_processes(ProcessExecutor& executor, const SearchOptions& options,
                         bool& saw_threads) {
  return ProcessSearch(executor, options).run(saw_threads);
}

}  // namespace stressmin
