#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace stressmin {

/// Runs functions in forks of this process, so that nothing which befalls one can stop the others.
class JobPool {
 public:
  /// Gets the bytes that a job has returned, or nothing if its process has died.
  using Receiver = std::function<void(std::optional<std::string>)>;

  JobPool() = default;
  JobPool(const JobPool&) = delete;
  JobPool& operator=(const JobPool&) = delete;
  ~JobPool();

  [[nodiscard]] std::size_t running() const { return jobs_.size(); }

  void start(const std::function<std::string()>& job, Receiver receiver);

  /// Waits until a job has ended, or for a short while. An interrupt is passed on to all jobs.
  void attend();

 private:
  struct Job {
    pid_t id;
    Descriptor pipe;
    Receiver receiver;
    std::string bytes;
    bool was_interrupted = false;
  };

  std::vector<Job> jobs_;
};

}  // namespace stressmin
