#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

namespace stressmin {

/// A socket address of any family, by value.
struct SocketAddress {
  SocketAddress() = default;
  SocketAddress(const void* given, std::size_t length);

  /// Returns the address of a Unix socket. The name of an abstract one begins with a zero.
  static SocketAddress of_path(const std::string& path);

  [[nodiscard]] int family() const {
    return size < sizeof storage.ss_family ? AF_UNSPEC : storage.ss_family;
  }
  [[nodiscard]] bool is_internet() const { return family() == AF_INET || family() == AF_INET6; }

  /// Returns whether another program could be at it, and not only the kernel.
  [[nodiscard]] bool can_lead_outside() const {
    return family() != AF_UNSPEC && family() != AF_NETLINK && family() != AF_ALG;
  }

  [[nodiscard]] std::uint16_t port() const;
  void set_port(std::uint16_t port);

  /// Returns the host of an Internet address. One of IPv4 is given as such in either family.
  [[nodiscard]] std::string host() const;

  /// Returns whether it is on loopback, or is the wildcard.
  [[nodiscard]] bool is_loopback() const;

  /// Returns port 0 on loopback, where nobody can listen, in the same version of IP.
  [[nodiscard]] SocketAddress dead_end() const;

  /// Returns the name of a Unix socket, and nothing for any other.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] bool is_file() const { return !path().empty() && path().front() != '\0'; }

  /// libc asks the name service's cache for each user and host, and does without it just as well.
  [[nodiscard]] bool is_name_cache() const { return path().ends_with("/nscd/socket"); }

  /// Returns it as "127.0.0.1:80", "[::1]:80", "/run/socket" or "@abstract".
  [[nodiscard]] std::string text() const;

  /// Copies it out as the kernel does, cut to the room that `length` gives.
  void give_to(void* buffer, socklen_t* length) const;

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

}  // namespace stressmin
