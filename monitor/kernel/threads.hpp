#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "monitor/kernel/system_call.hpp"

// The machine that a test sees, which is the same wherever it runs, and each thread's place on it.

namespace stressmin::kernel {

/// Returns the live thread with this id, the running one for 0, or null.
Thread* find_thread(pid_t id);

/// Returns the core that the thread is said to run on.
int core_of(const Thread& thread);

/// Returns the cores of the set as bits, or 0 if the machine has none of them.
std::uint8_t affinity_from(const void* set, std::size_t size);

/// Returns 0, or minus the error of a thread that asks for this scheduling policy.
long check_policy(int policy, int priority);

std::array<char, 16> name_of(const Thread& thread);

void fill_with_entropy(Thread& self, std::span<std::byte> bytes);

}  // namespace stressmin::kernel
