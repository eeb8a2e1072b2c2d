// A thread pool shuts down by refusing new jobs and letting its workers drain the queue. A job that
// was admitted just before is run by its submitter, but an urgent one is still queued if a worker
// is left. A worker releases the queue's lock before it counts itself out, so the job can be queued
// for a worker that will never look again, and its submitter waits forever.
// The bug needs two preemptions. The code uses only locks, and has no data race.

#include <array>
#include <condition_variable>
#include <mutex>

#include "suite.hpp"

namespace {

struct Job {
  void run() {
    for (unsigned& word : data) word = word * 31 + 7;
    const std::lock_guard lock(mutex);
    done = true;
    finished.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex);
    finished.wait(lock, [&] { return done; });
  }

  std::array<unsigned, 12> data{};
  Job* next = nullptr;
  std::mutex mutex;
  std::condition_variable finished;
  bool done = false;
};

template <bool Fixed>
class ThreadPool {
 public:
  explicit ThreadPool(int workers) : workers_(workers) {
    threads_.reserve(workers);
    for (int i = 0; i < workers; ++i) threads_.emplace_back([this] { work(); });
  }

  /// Returns false if the job is refused. Otherwise the job will run.
  bool submit(Job& job, bool urgent) {
    if (!is_accepting()) return false;
    std::unique_lock lock(queue_mutex_);
    if (urgent ? workers_ == 0 : draining_) {
      lock.unlock();
      job.run();
      return true;
    }
    Job** link = &head_;
    while (!urgent && *link != nullptr) link = &(*link)->next;
    job.next = *link;
    *link = &job;
    wake_.notify_one();
    return true;
  }

  void shut_down() {
    {
      const std::lock_guard lock(state_mutex_);
      accepting_ = false;
    }
    const std::lock_guard lock(queue_mutex_);
    draining_ = true;
    wake_.notify_all();
  }

 private:
  bool is_accepting() {
    const std::lock_guard lock(state_mutex_);
    return accepting_;
  }

  Job* take() {
    std::unique_lock lock(queue_mutex_);
    wake_.wait(lock, [&] { return head_ != nullptr || draining_; });
    Job* job = head_;
    if (job != nullptr) head_ = job->next;
    if (Fixed && job == nullptr) --workers_;
    return job;
  }

  void work() {
    while (Job* job = take()) job->run();
    const std::lock_guard lock(queue_mutex_);
    if (!Fixed) --workers_;
  }

  std::mutex state_mutex_;
  bool accepting_ = true;
  std::mutex queue_mutex_;
  std::condition_variable wake_;
  Job* head_ = nullptr;
  bool draining_ = false;
  int workers_;
  std::vector<std::jthread> threads_;
};

template <bool Fixed>
void pool_shutdown() {
  constexpr int kBatches = 10;
  constexpr int kBatchSize = 4;
  constexpr int kUrgentOneIn = 10;
  ThreadPool<Fixed> pool(2);
  run_threads(2, [&](int client) {
    for (int batch = 0; batch < kBatches; ++batch) {
      std::array<Job, kBatchSize> jobs;
      int accepted = 0;
      for (; accepted < kBatchSize; ++accepted) {
        if (!pool.submit(jobs[accepted], stressmin::pick(kUrgentOneIn) == 0)) break;
      }
      if (client == 0 && batch == kBatches - 1) pool.shut_down();
      for (int i = 0; i < accepted; ++i) jobs[i].wait();
    }
  });
}

}  // namespace

DEEP_BUG(pool_shutdown)
