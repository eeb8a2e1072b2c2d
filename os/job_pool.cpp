#include "os/job_pool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "os/error.hpp"
#include "os/interrupt.hpp"

namespace stressmin {
namespace {

bool ends_well(pid_t id) {
  int status = 0;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

JobPool::~JobPool() {
  for (const Job& job : jobs_) {
    ::kill(job.id, SIGKILL);
    ends_well(job.id);
  }
}

void JobPool::start(const std::function<std::string()>& job, Receiver receiver) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot start a job");
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  const pid_t parent = ::getpid();
  const pid_t id = ::fork();
  if (id < 0) throw_system_error("cannot start a job");
  if (id > 0) return jobs_.push_back({id, std::move(reading), std::move(receiver)});
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (Job& other : jobs_) other.pipe = Descriptor();
  // An exception must not unwind into the parent's frames.
  [&]() noexcept { ::_exit(::getppid() == parent && write_all(writing, job()) ? 0 : 1); }();
}

void JobPool::attend() {
  constexpr int kLongestWait = 100;  // in milliseconds
  std::vector<pollfd> entries;
  for (Job& job : jobs_) {
    if (was_interrupted() && !std::exchange(job.was_interrupted, true)) ::kill(job.id, SIGINT);
    entries.push_back({.fd = job.pipe.number(), .events = POLLIN});
  }
  ::poll(entries.data(), entries.size(), kLongestWait);
  for (std::size_t index = entries.size(); index-- > 0;) {
    if (entries[index].revents == 0) continue;
    std::array<char, 1 << 16> buffer;
    const ssize_t count = ::read(entries[index].fd, buffer.data(), buffer.size());
    if (count > 0) {
      jobs_[index].bytes.append(buffer.data(), static_cast<std::size_t>(count));
      continue;
    }
    Job job = std::move(jobs_[index]);
    jobs_.erase(jobs_.begin() + static_cast<std::ptrdiff_t>(index));
    job.receiver(ends_well(job.id) ? std::optional(std::move(job.bytes)) : std::nullopt);
  }
}

}  // namespace stressmin
