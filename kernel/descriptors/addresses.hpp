#pragma once

#include <cstdint>
#include <string>

#include "kernel/descriptors/table.hpp"

// Runs in parallel may bind the same port or abstract name, so the kernel gets others. Each run
// takes its ports from above the range that Linux gives out, in blocks that it locks.

namespace stressmin::kernel {

/// A socket address, by value.
struct Address {
  Address() = default;
  Address(const void* given, std::size_t length);

  [[nodiscard]] int family() const {
    return size < sizeof storage.ss_family ? AF_UNSPEC : storage.ss_family;
  }
  [[nodiscard]] bool is_internet() const { return family() == AF_INET || family() == AF_INET6; }
  [[nodiscard]] std::uint16_t port() const;
  void set_port(std::uint16_t port);

  /// Returns whether it is on loopback, or is the wildcard.
  [[nodiscard]] bool is_local() const;

  /// Returns the path of a Unix socket. That of an abstract one begins with a zero.
  [[nodiscard]] std::string path() const;

  /// Returns what connections and datagrams to it meet at.
  [[nodiscard]] Object object() const;

  /// Copies it out as the kernel does, cut to the room that `length` gives.
  void give_to(void* buffer, socklen_t* length) const;

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

/// These two turn an address that the test has given into the kernel's, and return minus the error
/// if there is none. To bind port 0 first chooses a port for `address`.
long translate_to_bind(Address& address, Address& real);
long translate_to_reach(const Address& address, Address& real);

/// Returns the address as the test knows it.
Address translate_back(const Address& real);

/// Returns whether the run has given this port or abstract name out.
bool is_translated(const Address& address);

}  // namespace stressmin::kernel
