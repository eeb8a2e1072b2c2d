#pragma once

#include <span>
#include <vector>

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {

/// Brings a timerfd, a signalfd, or those in an epoll set up to date for this thread.
void refresh(Description& description, const Thread& thread);

struct Interest {
  SharedDescription description;
  short events;
};

/// Returns what a call waits for that goes on when any of these is ready.
Readiness readiness_of(std::vector<Interest> interests, const Thread& thread);

/// Reads from a timerfd or a signalfd without blocking.
long read_modelled(Description& description, const Thread& self, std::span<std::byte> buffer);

}  // namespace stressmin::kernel
