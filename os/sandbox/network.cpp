#include "os/sandbox/network.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "os/descriptor.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

ifreq request_for(const std::string& interface) {
  ifreq request{};
  interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
  return request;
}

void add_ipv4_address(const Descriptor& socket, const std::string& alias, in_addr host) {
  for (const auto& [command, value] :
       {std::pair(SIOCSIFADDR, host), {SIOCSIFNETMASK, in_addr{INADDR_BROADCAST}}}) {
    ifreq request = request_for(alias);
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = value};
    std::memcpy(&request.ifr_addr, &address, sizeof address);
    ::ioctl(socket.number(), command, &request);
  }
}

void add_ipv6_address(const in6_addr& host) {
  const struct {
    in6_addr address;
    std::uint32_t prefix_length;
    unsigned interface;
  } request{host, 128, ::if_nametoindex("lo")};  // as in6_ifreq in <linux/ipv6.h>
  ::ioctl(Descriptor(::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)).number(), SIOCSIFADDR,
          &request);
}

void set_ipv4_setting(const std::string& name, const std::string& value) {
  write_all(Descriptor(::open(("/proc/sys/net/ipv4/" + name).c_str(), O_WRONLY | O_CLOEXEC)),
            value);
}

}  // namespace

std::vector<std::string> own_host_addresses() {
  std::vector<std::string> addresses;
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return addresses;
  for (const ifaddrs* each = list; each != nullptr; each = each->ifa_next) {
    std::array<char, NI_MAXHOST> text{};
    if ((each->ifa_flags & IFF_LOOPBACK) == 0 && each->ifa_addr != nullptr &&
        ::getnameinfo(each->ifa_addr, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data(), std::strcspn(text.data(), "%"));
  }
  ::freeifaddrs(list);
  return addresses;
}

std::vector<std::filesystem::path> bound_socket_files(const std::string& directory) {
  constexpr int kColumnsBeforeName = 7;
  std::set<std::string> names;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    std::string name;
    for (int column = 0; column < kColumnsBeforeName; ++column) row >> name;
    if (std::getline(row >> std::ws, name) && !name.starts_with('@')) names.insert(name);
  }
  std::set<std::filesystem::path> files;
  for (const std::string& name : names) {
    std::error_code ignored;
    const auto file = std::filesystem::canonical(std::filesystem::path(directory) / name, ignored);
    if (std::filesystem::is_socket(file, ignored)) files.insert(file);
  }
  return {files.begin(), files.end()};
}

void set_up_private_network(const std::vector<std::string>& addresses) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback = request_for("lo");
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (::ioctl(socket.number(), SIOCSIFFLAGS, &loopback) != 0)
    throw_system_error("cannot set up a loopback interface");

  // A test may bind its host's name, and AI_ADDRCONFIG finds nothing on a machine without one.
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (in_addr host{}; ::inet_pton(AF_INET, addresses[index].c_str(), &host) == 1)
      add_ipv4_address(socket, "lo:" + std::to_string(index), host);
    if (in6_addr host{}; ::inet_pton(AF_INET6, addresses[index].c_str(), &host) == 1)
      add_ipv6_address(host);
  }
  // Neither a connection of an earlier run nor a client may hold a port that the test asks for.
  set_ipv4_setting("tcp_max_tw_buckets", "0");
  set_ipv4_setting("ip_local_port_range", std::to_string(kFirstSparePort) + " 65535");
}

FailedPackets failed_packets_of(pid_t process) {
  FailedPackets failed;
  const auto count = [&](std::string_view name, const std::string& value) {
    if (name.ends_with("OutNoRoutes")) failed.without_route += std::stoull(value);
    if (name == "AttemptFails" || name == "NoPorts" || name == "Udp6NoPorts")
      failed.without_listener += std::stoull(value);
  };
  // The first file has pairs of lines, with names and with values. The second has a pair in each.
  const std::string directory = "/proc/" + std::to_string(process) + "/net/";
  std::ifstream ipv4(directory + "snmp");
  for (std::string first, second; std::getline(ipv4, first) && std::getline(ipv4, second);) {
    std::istringstream names(first);
    std::istringstream values(second);
    for (std::string name, value; names >> name && values >> value;) count(name, value);
  }
  std::ifstream ipv6(directory + "snmp6");
  for (std::string name, value; ipv6 >> name >> value;) count(name, value);
  return failed;
}

}  // namespace stressmin
