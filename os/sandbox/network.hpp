#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace stressmin {

/// The ports from here up are those that stressmin gives out in place of others, or to clients.
/// They lie above the range that Linux uses for that by default.
inline constexpr std::uint16_t kFirstSparePort = 61'008;

/// Returns the addresses of this machine's interfaces, as text.
std::vector<std::string> own_host_addresses();

/// Returns the files of the Unix sockets that are bound now. A relative name is looked for in
/// `directory`.
std::vector<std::filesystem::path> bound_socket_files(const std::string& directory);

/// Makes a new network namespace look like a machine with these addresses that has been unplugged.
void set_up_private_network(const std::vector<std::string>& addresses);

/// What the kernel has counted in a network namespace.
struct FailedPackets {
  std::uint64_t without_route = 0;
  std::uint64_t without_listener = 0;
};

FailedPackets failed_packets_of(pid_t process);

}  // namespace stressmin
