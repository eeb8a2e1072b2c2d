#include "monitor/kernel/descriptors/addresses.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "os/sandbox/network.hpp"

namespace stressmin::kernel {
namespace {

constexpr std::uint16_t kPortsOfABlock = 16;
constexpr std::uint16_t kBlocks = (UINT16_MAX + 1 - kFirstSparePort) / kPortsOfABlock;

/// The ports that a test sees for port 0. They lie below the range that Linux gives to clients.
constexpr std::uint16_t kFirstChosenPort = 24'576;

struct Translations {
  Translations() = default;
  Translations(const Translations&) = delete;
  Translations& operator=(const Translations&) = delete;
  ~Translations() {
    for (const int descriptor : held) native(SYS_close, descriptor);
  }

  std::vector<int> held;  // the locks of blocks
  std::uint32_t next_port = 0;
  std::uint32_t end_of_block = 0;
  std::map<std::string, std::string> given_names;  // of abstract sockets, by the real ones
};

constinit RunLocal<Translations> translations;

std::span<PortMapping> mappings() {
  return std::span(process_table->ports).first(process_table->port_count);
}

PortMapping* mapping_of(std::uint16_t port, std::uint16_t PortMapping::*side) {
  const auto found = std::ranges::find(mappings(), port, side);
  return found == mappings().end() ? nullptr : &*found;
}

/// Returns a socket that is bound to the address, or minus the error.
long bound_socket(int type, const SocketAddress& address) {
  const long socket = native(SYS_socket, address.family(), type | SOCK_CLOEXEC, 0);
  if (socket < 0) return socket;
  const int yes = 1;
  if (type == SOCK_STREAM)
    native(SYS_setsockopt, socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const long error = native(SYS_bind, socket, &address.storage, address.size);
  if (error != 0) native(SYS_close, socket);
  return error != 0 ? error : socket;
}

/// An abstract socket serves as the lock, since it has the same scope as the ports. Each run takes
/// another block, because the kernel is slow to bind a port on which many connections linger.
bool lock_a_block() {
  const auto first = static_cast<std::uint32_t>(native(SYS_getpid)) + engine->state().generation;
  for (std::uint32_t tried = 0; tried < kBlocks; ++tried) {
    const std::uint32_t block = (first + tried) % kBlocks;
    const long lock = bound_socket(
        SOCK_DGRAM, SocketAddress::of_path('\0' + ("stressmin-ports-" + std::to_string(block))));
    if (lock < 0) continue;
    translations->held.push_back(private_copy_of(static_cast<int>(lock)));
    native(SYS_close, lock);
    translations->next_port = kFirstSparePort + block * kPortsOfABlock;
    translations->end_of_block = translations->next_port + kPortsOfABlock;
    return true;
  }
  return false;
}

bool is_free(std::uint16_t port) {
  const sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(port)};
  return mapping_of(port, &PortMapping::real) == nullptr &&
         std::ranges::none_of(std::array{SOCK_STREAM, SOCK_DGRAM}, [&](int type) {
           const long socket = bound_socket(type, {&any, sizeof any});
           if (socket >= 0) native(SYS_close, socket);
           return socket == -EADDRINUSE;
         });
}

std::uint16_t next_spare_port() {
  for (;;) {
    if (translations->next_port == translations->end_of_block && !lock_a_block())
      unsupported("binds more than 4,096 ports, with the runs beside it");
    if (const auto port = static_cast<std::uint16_t>(translations->next_port++); is_free(port))
      return port;
  }
}

std::uint16_t real_port_for(std::uint16_t asked) {
  if (const PortMapping* known = mapping_of(asked, &PortMapping::asked)) return known->real;
  if (process_table->port_count == process_table->ports.size())
    unsupported("binds more than 4,096 ports");
  const std::uint16_t real =
      process_table->sandbox.has_private_network() ? asked : next_spare_port();
  process_table->ports[process_table->port_count++] = {asked, real, false};
  return real;
}

SocketAddress with_real_port(SocketAddress address) {
  address.set_port(real_port_for(address.port()));
  return address;
}

SocketAddress with_real_name(const SocketAddress& address) {
  const std::string name = address.path() + '~' + std::to_string(real_id_of(kVirtualProcessId));
  if (address.path().empty() || address.is_file() || process_table->sandbox.has_private_network() ||
      translations->given_names.contains(address.path()) ||
      name.size() > sizeof(sockaddr_un::sun_path))
    return address;
  translations->given_names[name] = address.path();
  return SocketAddress::of_path(name);
}

/// A socket's file may have many names, so it is known by its inode.
std::string key_of_name(const SocketAddress& address) {
  struct stat file {};
  if (!address.is_file()) return std::to_string(hash_text(address.path()));
  native(SYS_stat, address.path().c_str(), &file);
  return std::to_string(mix(file.st_dev, file.st_ino));
}

bool is_on_this_machine(const SocketAddress& address) {
  return address.is_loopback() || process_table->sandbox.own_hosts.contains(address.host());
}

Route route_to_port(const SocketAddress& address, bool lasts) {
  using enum Route::Kind;
  const SandboxState& sandbox = process_table->sandbox;
  if (!is_on_this_machine(address))
    return sandbox.access.real_network ? Route{outside, address}
                                       : Route{nowhere, address.dead_end()};
  const PortMapping* known = mapping_of(address.port(), &PortMapping::asked);
  if (known != nullptr && known->is_bound) return {own, with_real_port(address)};
  if (sandbox.has_private_network()) return {inside, address};
  // A spare port may be another run's.
  if (sandbox.access.real_network)
    return {outside, address.port() < kFirstSparePort ? address : with_real_port(address)};
  return lasts ? Route{inside, with_real_port(address)} : Route{nowhere, address.dead_end()};
}

Route route_to_name(const SocketAddress& address) {
  using enum Route::Kind;
  const SandboxState& sandbox = process_table->sandbox;
  if (process_table->socket_names.contains(key_of_name(address)))
    return {own, with_real_name(address)};
  if (sandbox.access.real_network) return {outside, address};
  // The kernel has the right error for what is no socket.
  struct stat file {};
  const bool is_confined = !address.is_file()
                               ? sandbox.has_private_network() || address.path().empty()
                               : sandbox.has_private_files() ||
                                     native(SYS_stat, address.path().c_str(), &file) != 0 ||
                                     !S_ISSOCK(file.st_mode);
  return {is_confined ? inside : nowhere, address};
}

/// Returns the name that a query of the DNS asks for. Its labels follow a header of 12 bytes.
std::string name_in_query(std::span<const std::uint8_t> query) {
  std::string name;
  for (std::size_t at = 12; at < query.size() && query[at] != 0 && at + query[at] < query.size();
       at += query[at] + 1U) {
    if (!name.empty()) name += '.';
    std::ranges::copy_if(query.subspan(at + 1, query[at]), std::back_inserter(name),
                         [](std::uint8_t letter) { return letter > ' ' && letter <= '~'; });
  }
  return name;
}

}  // namespace

Object object_at(const SocketAddress& address) {
  if (address.is_internet()) return Object("port " + std::to_string(address.port()));
  return object_for_path(address.family() == AF_UNIX ? address.text() : "");
}

SocketAddress translate_to_bind(SocketAddress& address) {
  if (!address.is_internet()) return with_real_name(address);
  if (address.port() == 0) {
    // A program that the run has started may have a port in the same namespace.
    const bool may_be_taken =
        process_table->used > 1 && process_table->sandbox.has_private_network();
    auto port = static_cast<std::uint16_t>(kFirstChosenPort + process_table->port_count);
    while (mapping_of(port, &PortMapping::asked) != nullptr || (may_be_taken && !is_free(port)))
      ++port;
    address.set_port(port);
  }
  return with_real_port(address);
}

void note_bound(const SocketAddress& address) {
  if (!address.is_internet()) {
    process_table->socket_names.add(key_of_name(address));
    return process_table->sandbox.bound_addresses.add(address.text());
  }
  if (PortMapping* known = mapping_of(address.port(), &PortMapping::asked)) known->is_bound = true;
  process_table->sandbox.bound_addresses.add(':' + std::to_string(address.port()));
}

void note_automatic_name(const SocketAddress& address) {
  translations->given_names[address.path()] = address.path();
  note_bound(address);
}

Route route_to(const SocketAddress& address, bool lasts) {
  if (!address.can_lead_outside()) return {Route::Kind::own, address};
  if (address.is_internet()) return route_to_port(address, lasts);
  if (address.family() == AF_UNIX) return route_to_name(address);
  return {process_table->sandbox.access.real_network ? Route::Kind::outside : Route::Kind::nowhere,
          address};
}

void note_unreached(const SocketAddress& address, std::span<const std::uint8_t> datagram) {
  constexpr std::uint16_t kPortOfNameServers = 53;
  SandboxState& sandbox = process_table->sandbox;
  std::string text = address.text();
  if (address.is_internet() && address.port() == kPortOfNameServers && !datagram.empty())
    text.insert(0, "the name " + name_in_query(datagram) + " at ");
  const bool can_be_bound = !address.is_internet() || is_on_this_machine(address);
  (can_be_bound ? sandbox.unbound_addresses : sandbox.refused_addresses).add(text);
}

SocketAddress translate_back(const SocketAddress& real) {
  SocketAddress address = real;
  if (const PortMapping* known =
          real.is_internet() ? mapping_of(real.port(), &PortMapping::real) : nullptr)
    address.set_port(known->asked);
  const auto given = translations->given_names.find(real.path());
  return given == translations->given_names.end() ? address : SocketAddress::of_path(given->second);
}

void forget_addresses() {
  process_table->port_count = 0;
  process_table->socket_names.clear();
}

}  // namespace stressmin::kernel
