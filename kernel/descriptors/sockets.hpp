#pragma once

#include "kernel/descriptors/addresses.hpp"

namespace stressmin::kernel {

/// Returns the deadline that SO_RCVTIMEO or SO_SNDTIMEO gives to a call that begins now.
Instant deadline_by_option(const Description& socket, int option);

/// Gives an Internet socket that has no port one of the run's own.
void bind_if_unbound(Description& socket);

/// Notes that the socket talks to this address, and names one that lies outside the run.
void note_destination(Description& socket, const Address& address);

/// TCP delays its acknowledgements in real time. These send them at once: for both ends of one
/// connection, and for every connection of this process.
void acknowledge_packets(const Description& socket);
void acknowledge_packets();

/// Waits a moment, and returns true, if this process has packets that are still on their way.
bool await_packets();

}  // namespace stressmin::kernel
