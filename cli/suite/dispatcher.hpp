#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cli/session/listener.hpp"
#include "cli/suite/case_state.hpp"
#include "cli/suite/fixtures.hpp"
#include "cli/suite/tasks.hpp"

namespace stressmin {

/// Deals out the steps on a suite's cases among the jobs, and the time among the cases.
///
/// Each case is first run once, which ends the matter for one without a second thread. A third of
/// the time is then shared by all others, and the rest by those that still want more.
class Dispatcher {
 public:
  Dispatcher(std::vector<CaseState>& states, const SessionOptions& options,
             SessionListener& listener, std::chrono::steady_clock::time_point start)
      : states_(states), options_(options), listener_(listener), start_(start) {}

  /// Runs the fixtures that the cases need, tries the failures that an earlier search has saved,
  /// and settles the cases that have no second thread.
  Fixtures prepare(std::span<const SuiteEntry> entries);
  void search();
  /// Searches each case only until it has a result, with ever more time for those that have none.
  void search_until_answered();
  void minimize();

 private:
  using Clock = std::chrono::steady_clock;
  using Group = std::vector<CaseState*>;

  /// Returns the work for a group whose turn has come. It is told how many groups are waiting, this
  /// one included, and how many processes it may use.
  using WorkMaker = std::function<Work(const Group&, std::size_t waiting, std::uint32_t jobs)>;

  void retry(const std::function<bool(const CaseState&)>& is_ready);
  void probe(const std::function<bool(const CaseState&)>& is_ready);
  [[nodiscard]] std::list<Group> each_alone(
      const std::function<bool(const CaseState&)>& is_chosen) const;
  [[nodiscard]] std::optional<Clock::duration> time_left() const;
  void search_round(const std::list<Group>& groups, std::optional<Clock::duration> time);
  void search_in_own_time();
  [[nodiscard]] Work search_once(CaseState& state, std::uint32_t jobs,
                                 std::optional<Clock::duration> time) const;
  void note_untried_cases();
  /// Returns when so many tenths of --time will be over, if it is given.
  [[nodiscard]] Clock::time_point after_tenths(int tenths) const;
  /// The groups whose turn has not come by `last_start` are left out.
  void dispatch(std::string_view activity, const std::list<Group>& groups,
                Clock::time_point last_start, const WorkMaker& make_work);
  void show_progress(std::string_view activity, std::size_t done, std::size_t all,
                     const CaseState& latest) const;

  std::vector<CaseState>& states_;
  const SessionOptions& options_;
  SessionListener& listener_;
  Clock::time_point start_;
};

}  // namespace stressmin
