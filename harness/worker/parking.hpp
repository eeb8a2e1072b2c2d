#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <optional>

#include "harness/protocol/messages.hpp"

// A worker that has finished a request and can make further runs *parks*: it sleeps until the
// server has another request of the same kind. So its checkpoint serves a whole search. They talk
// without a descriptor, since the test would see that.

namespace stressmin {

WorkerSlot& slot_for(SharedChannel& channel, const Request& request);

/// Tells the server that the request is done, and waits for the next one.
void park(WorkerSlot& slot);

/// The server's side.
class Workers {
 public:
  /// `socket` leads to the driver.
  Workers(SharedChannel& channel, int socket);

  /// Returns whether a worker is parked that can take the request.
  [[nodiscard]] bool has_one_for(const Request& request) const;

  /// Lets such a worker take the request, or else runs `job` in a new one. Returns the worker's
  /// wait status, or nothing if it has parked.
  std::optional<int> run(const Request& request, const std::function<void()>& job);

  /// Runs `job`, which must not return, in a muted worker that will not park.
  void run_aside(const std::function<void()>& job);

 private:
  struct Parked {
    pid_t id = 0;
    Request request;  // without its batch
  };

  pid_t start(bool is_muted, const std::function<void()>& job);
  std::optional<int> await(pid_t worker, const WorkerSlot* slot);

  SharedChannel& channel_;
  int socket_;
  sigset_t mask_{};  // that the program was started with
  std::array<Parked, 2> parked_;
};

}  // namespace stressmin
