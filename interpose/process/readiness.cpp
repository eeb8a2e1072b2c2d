#include "interpose/process/readiness.hpp"

#include <algorithm>
#include <cerrno>
#include <vector>

#include "interpose/primitives.hpp"
#include "interpose/real.hpp"
#include "monitor/run_local.hpp"

namespace stressmin {
namespace {

struct Descriptors {
  std::vector<Channel> channels;           // by descriptor
  std::vector<std::span<pollfd>> awaited;  // by thread
};

/// Its address is also where the waiters sleep.
constinit RunLocal<Descriptors> state;

int poll_for_real(std::span<pollfd> descriptors, int milliseconds) {
  return REAL(poll)(descriptors.data(), descriptors.size(), milliseconds);
}

void wait_for_outside(std::chrono::nanoseconds longest_wait) {
  wake_ready_waiters();  // stdio writes without passing through the interposers
  std::vector<pollfd> outside;
  for (const Thread* waiter : engine->waiters(&state)) {
    for (const pollfd& entry : state->awaited[waiter->index]) {
      if (entry.fd >= 0 && channel_of(entry.fd) == Channel::unknown) outside.push_back(entry);
    }
  }
  if (outside.empty() || engine->state().other(0) != kNone) return;
  engine->status().raise(Notice::outside_io);
  using namespace std::chrono;
  poll_for_real(
      outside, longest_wait > 1h ? -1 : static_cast<int>(ceil<milliseconds>(longest_wait).count()));
  wake_ready_waiters();
}

}  // namespace

Channel channel_of(int descriptor) {
  const auto index = static_cast<std::size_t>(descriptor);
  return state.exists() && index < state->channels.size() ? state->channels[index]
                                                          : Channel::unknown;
}

void set_channel(int descriptor, Channel channel) {
  if (descriptor < 0 || channel_of(descriptor) == channel) return;
  std::vector<Channel>& channels = state->channels;
  const auto index = static_cast<std::size_t>(descriptor);
  channels.resize(std::max(channels.size(), index + 1));
  channels[index] = channel;
  engine->status().raise(Notice::lasting_state);
}

int await_descriptors(Thread& self, std::span<pollfd> descriptors, Instant deadline,
                      Caller caller) {
  for (;;) {
    const int ready = poll_for_real(descriptors, 0);
    engine->emit(self, 0, 0, ready == 0 ? kFailed : 0);
    if (ready != 0) engine->analysis().note_implied(self, EventKind::acquire, &state);
    if (ready != 0 || deadline <= engine->clock().now()) return ready;
    std::vector<std::span<pollfd>>& awaited = state->awaited;
    awaited.resize(std::max<std::size_t>(awaited.size(), self.index + 1));
    awaited[self.index] = descriptors;
    engine->set_idle_handler(wait_for_outside);
    engine->sleep(self, EventKind::poll, nullptr, caller, &state, deadline);
  }
}

void publish_through_descriptor(const Thread& self) {
  engine->analysis().note_implied(self, EventKind::release, &state);
}

void wake_ready_waiters() {
  if (!state.exists()) return;
  const int error = errno;
  for (std::size_t i = engine->waiters(&state).size(); i-- > 0;) {
    Thread& waiter = *engine->waiters(&state)[i];
    if (poll_for_real(state->awaited[waiter.index], 0) != 0) engine->wake(waiter);
  }
  errno = error;
}

}  // namespace stressmin
