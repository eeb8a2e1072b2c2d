#pragma once

#include <poll.h>

#include <span>

#include "monitor/thread.hpp"

// Waiting for descriptors without stopping the other threads. The descriptors are real, and the
// kernel says when they are ready; only the waiting is done by the engine.

namespace stressmin {

enum class Channel : std::uint8_t {
  unknown,   // not made by the test itself, so something outside may make it ready
  stream,    // a pipe or stream socket pair of the test's
  messages,  // an eventfd, an epoll set or a datagram socket pair of the test's
};

Channel channel_of(int descriptor);
void set_channel(int descriptor, Channel channel);

/// poll() on virtual time. The thread must be in the middle of a step, whose result this emits.
int await_descriptors(Thread& self, std::span<pollfd> descriptors, Instant deadline, Caller caller);

/// Orders what the thread has done before what follows any later wait for a descriptor. Which
/// descriptors lead to each other is not known, so the race detector takes them all for one.
void publish_through_descriptor(const Thread& self);

/// This must follow anything that may have made a descriptor ready.
void wake_ready_waiters();

}  // namespace stressmin
