#include "cli/suite/tasks.hpp"

#include <algorithm>
#include <set>

#include "os/interrupt.hpp"
#include "os/job_pool.hpp"

namespace stressmin {

void run_tasks(std::list<Task> tasks, std::uint32_t jobs,
               std::chrono::steady_clock::time_point last_start,
               const std::function<void()>& on_wait) {
  if (tasks.empty()) return;
  const auto jobs_for_each =
      static_cast<std::uint32_t>(std::max<std::size_t>(jobs / tasks.size(), 1));
  std::set<std::string> held;
  bool is_one_alone = false;
  JobPool pool;
  const auto is_free = [&](const Task& task) {
    if (is_one_alone || (task.entry->runs_alone && pool.running() > 0)) return false;
    return std::ranges::none_of(task.entry->locks,
                                [&](const std::string& lock) { return held.contains(lock); });
  };
  for (;;) {
    if (was_interrupted() || std::chrono::steady_clock::now() > last_start) tasks.clear();
    if (tasks.empty() && pool.running() == 0) return;
    const auto next = std::ranges::find_if(tasks, is_free);
    if (next == tasks.end() || pool.running() >= jobs) {
      on_wait();
      pool.attend();
      continue;
    }
    const SuiteEntry& entry = *next->entry;
    held.insert(entry.locks.begin(), entry.locks.end());
    is_one_alone = entry.runs_alone;
    const Work work =
        next->start(tasks.size(), entry.locks.empty() && !entry.runs_alone ? jobs_for_each : 1);
    pool.start([&] { return encode(work()); },
               [&, task = *next](const std::optional<std::string>& bytes) {
                 is_one_alone = false;
                 for (const std::string& lock : task.entry->locks) held.erase(lock);
                 task.finish(bytes ? std::optional(decode_attempts(*bytes)) : std::nullopt);
               });
    tasks.erase(next);
  }
}

Attempt attempt_of_a_dead_job() {
  return {
      .end = Attempt::End::refused,
      .problem =
          "stressmin's process for this test has died, perhaps for lack of memory; lower --jobs"};
}

}  // namespace stressmin
