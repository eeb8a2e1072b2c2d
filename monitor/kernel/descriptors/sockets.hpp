#pragma once

#include "monitor/kernel/descriptors/addresses.hpp"

namespace stressmin::kernel {

/// Returns the deadline that SO_RCVTIMEO or SO_SNDTIMEO gives to a call that begins now.
Instant deadline_by_option(const Description& socket, int option);

/// Gives an Internet socket that has no port one of the run's own.
void bind_if_unbound(Description& socket);

/// Sends the message to `destination` if that is not empty, and otherwise to the socket's peer.
long send_message(Description& socket, const SocketAddress& destination, msghdr message, int flags);

std::size_t size_of(std::span<const iovec> parts);

/// TCP delays its acknowledgements in real time. These send them at once: for both ends of one
/// connection, and for every connection of this process.
void acknowledge_packets(const Description& socket);
void acknowledge_packets();

/// Waits a moment, and returns true, if this process has packets that are still on their way.
bool await_packets();

}  // namespace stressmin::kernel
