#pragma once

#include <span>

#include "monitor/kernel/descriptors/table.hpp"
#include "os/socket_address.hpp"

// Where the addresses of a run lead.
//
// A run reaches only what it has bound itself. A network namespace sees to that, and each server
// has its own. Without one, runs in parallel may bind the same port or abstract name, so the kernel
// gets others. Each run then takes its ports from the spare ones, in blocks that it locks.

namespace stressmin::kernel {

/// Returns what connections and datagrams to the address meet at.
Object object_at(const SocketAddress& address);

/// Returns the kernel's address for one that the test binds. Port 0 is first replaced in `address`.
SocketAddress translate_to_bind(SocketAddress& address);

/// Notes that a socket of the run has this address now.
void note_bound(const SocketAddress& address);

/// Does the same for an abstract name that the kernel has chosen, which needs no translation.
void note_automatic_name(const SocketAddress& address);

/// The way to an address that the test connects or sends to.
struct Route {
  enum class Kind : std::uint8_t {
    own,      // The run has bound it, or the kernel itself is there.
    inside,   // If anybody is there, it is a program that the run has started.
    nowhere,  // The run may not go there. The real address of an Internet one is a dead end.
    outside,  // The user allows it.
  };

  Kind kind;
  SocketAddress real;
};

/// `lasts` says that the route is for later datagrams, so the run may yet bind the address.
Route route_to(const SocketAddress& address, bool lasts = false);

/// Notes for the user that nobody was at the address. `datagram` is what has been sent there.
void note_unreached(const SocketAddress& address, std::span<const std::uint8_t> datagram = {});

/// Returns the address as the test knows it.
SocketAddress translate_back(const SocketAddress& real);

/// The first process calls this before each run.
void forget_addresses();

}  // namespace stressmin::kernel
