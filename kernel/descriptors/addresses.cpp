#include "kernel/descriptors/addresses.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernel/files/paths.hpp"
#include "kernel/processes/turns.hpp"

namespace stressmin::kernel {
namespace {

constexpr std::uint16_t kFirstRealPort = 61'008;
constexpr std::uint16_t kPortsOfABlock = 16;
constexpr std::uint16_t kBlocks = (UINT16_MAX + 1 - kFirstRealPort) / kPortsOfABlock;

/// The ports that a test sees for port 0. They lie below the range that Linux gives to clients.
constexpr std::uint16_t kFirstChosenPort = 24'576;

struct Translations {
  Translations() = default;
  Translations(const Translations&) = delete;
  Translations& operator=(const Translations&) = delete;
  ~Translations() {
    for (const int descriptor : held) native(SYS_close, descriptor);
  }

  std::vector<int> held;  // the locks of blocks, and the directories of long paths
  std::uint32_t next_port = 0;
  std::uint32_t end_of_block = 0;
  std::map<std::string, std::string> given_paths;  // by the real ones
};

constinit RunLocal<Translations> translations;

std::span<PortMapping> mappings() {
  return std::span(process_table->ports).first(process_table->port_count);
}

const PortMapping* mapping_of(std::uint16_t port, std::uint16_t PortMapping::*side) {
  const auto found = std::ranges::find(mappings(), port, side);
  return found == mappings().end() ? nullptr : &*found;
}

Address unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = path.copy(address.sun_path, sizeof address.sun_path);
  const bool has_terminator = !path.starts_with('\0') && size < sizeof address.sun_path;
  return {&address, offsetof(sockaddr_un, sun_path) + size + (has_terminator ? 1 : 0)};
}

/// Returns a socket that is bound to the address, or minus the error.
long bound_socket(int type, const Address& address) {
  const long socket = native(SYS_socket, address.family(), type | SOCK_CLOEXEC, 0);
  if (socket < 0) return socket;
  const int yes = 1;
  if (type == SOCK_STREAM)
    native(SYS_setsockopt, socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const long error = native(SYS_bind, socket, &address.storage, address.size);
  if (error != 0) native(SYS_close, socket);
  return error != 0 ? error : socket;
}

void hold(long descriptor) {
  translations->held.push_back(private_copy_of(static_cast<int>(descriptor)));
  native(SYS_close, descriptor);
}

/// An abstract socket serves as the lock, since it has the same scope as the ports. Each run takes
/// another block, because the kernel is slow to bind a port on which many connections linger.
bool lock_a_block() {
  const auto first = static_cast<std::uint32_t>(native(SYS_getpid)) + engine->state().generation;
  for (std::uint32_t tried = 0; tried < kBlocks; ++tried) {
    const std::uint32_t block = (first + tried) % kBlocks;
    const long lock =
        bound_socket(SOCK_DGRAM, unix_address('\0' + ("stressmin-ports-" + std::to_string(block))));
    if (lock < 0) continue;
    hold(lock);
    translations->next_port = kFirstRealPort + block * kPortsOfABlock;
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

std::uint16_t real_port_for(std::uint16_t asked) {
  if (const PortMapping* known = mapping_of(asked, &PortMapping::asked)) return known->real;
  for (;;) {
    if (process_table->port_count == process_table->ports.size() ||
        (translations->next_port == translations->end_of_block && !lock_a_block()))
      unsupported("binds more than 4,096 ports, with the runs beside it");
    const auto real = static_cast<std::uint16_t>(translations->next_port++);
    if (!is_free(real)) continue;
    process_table->ports[process_table->port_count++] = {asked, real};
    return real;
  }
}

std::string abstract_suffix() { return '~' + std::to_string(real_id_of(kVirtualProcessId)); }

/// `redirect` turns the path into that of a private file, if the run has such.
long translate_path(const Address& address, Address& real, long (*redirect)(int, std::string&)) {
  const std::string given = address.path();
  std::string path = given;
  if (path.empty()) return 0;
  if (path.starts_with('\0')) {
    // A name that the run has not bound may be another program's, or one that the kernel has
    // chosen.
    const std::string key = std::to_string(hash_text(path));
    if (redirect == redirect_to_create) process_table->abstract_names.add(key);
    if (process_table->abstract_names.contains(key) &&
        path.size() + abstract_suffix().size() <= sizeof(sockaddr_un::sun_path))
      path += abstract_suffix();
  } else if (const long error = redirect(AT_FDCWD, path); error != 0) {
    return error == -EEXIST ? -EADDRINUSE : error;
  }
  if (path == given) return 0;
  if (path.size() >= sizeof(sockaddr_un::sun_path) && !path.starts_with('\0')) {
    const std::size_t slash = path.rfind('/');
    hold(native(SYS_open, path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC));
    path = "/proc/self/fd/" + std::to_string(translations->held.back()) + path.substr(slash);
  }
  translations->given_paths[path] = given;
  real = unix_address(path);
  return 0;
}

}  // namespace

Address::Address(const void* given, std::size_t length)
    : size(static_cast<socklen_t>(given == nullptr ? 0 : std::min(length, sizeof storage))) {
  if (size != 0) std::memcpy(&storage, given, size);
}

// The port is in the same place in both families.
std::uint16_t Address::port() const {
  std::uint16_t port = 0;
  std::memcpy(&port, reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_in, sin_port),
              sizeof port);
  return ntohs(port);
}

void Address::set_port(std::uint16_t port) {
  port = htons(port);
  std::memcpy(reinterpret_cast<char*>(&storage) + offsetof(sockaddr_in, sin_port), &port,
              sizeof port);
}

bool Address::is_local() const {
  in_addr_t host = 0;
  if (family() == AF_INET6) {
    sockaddr_in6 address{};
    std::memcpy(&address, &storage, sizeof address);
    if (!IN6_IS_ADDR_V4MAPPED(&address.sin6_addr))
      return IN6_IS_ADDR_LOOPBACK(&address.sin6_addr) ||
             IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
    host = address.sin6_addr.s6_addr32[3];
  } else {
    std::memcpy(&host, reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_in, sin_addr),
                sizeof host);
  }
  return host == INADDR_ANY || ntohl(host) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string Address::path() const {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (family() != AF_UNIX || size <= kStart) return {};
  const char* text = reinterpret_cast<const char*>(&storage) + kStart;
  const std::size_t room = std::min<std::size_t>(size - kStart, sizeof(sockaddr_un::sun_path));
  return {text, *text == '\0' ? room : ::strnlen(text, room)};
}

Object Address::object() const {
  if (is_internet()) return Object("port " + std::to_string(port()));
  std::string name = path();
  name.erase(name.find_last_not_of('\0') + 1);
  std::ranges::replace(name, '\0', '@');
  return object_for_path(name);
}

void Address::give_to(void* buffer, socklen_t* length) const {
  if (buffer != nullptr && length != nullptr)
    std::memcpy(buffer, &storage, std::min(std::exchange(*length, size), size));
}

long translate_to_bind(Address& address, Address& real) {
  if (address.is_internet() && address.port() == 0) {
    auto port = static_cast<std::uint16_t>(kFirstChosenPort + process_table->port_count);
    while (mapping_of(port, &PortMapping::asked) != nullptr) ++port;
    address.set_port(port);
  }
  real = address;
  if (!address.is_internet()) return translate_path(address, real, redirect_to_create);
  constexpr std::uint16_t kFirstUnprivileged = 1024;
  if (address.port() < kFirstUnprivileged && native(SYS_geteuid) != 0) return -EACCES;
  real.set_port(real_port_for(address.port()));
  return 0;
}

long translate_to_reach(const Address& address, Address& real) {
  real = address;
  if (!address.is_internet()) return translate_path(address, real, redirect_to_look);
  // A port in the range of the real ones may be another run's.
  if (is_translated(address) || (address.is_local() && address.port() >= kFirstRealPort))
    real.set_port(real_port_for(address.port()));
  return 0;
}

Address translate_back(const Address& real) {
  Address address = real;
  if (const PortMapping* known =
          real.is_internet() ? mapping_of(real.port(), &PortMapping::real) : nullptr)
    address.set_port(known->asked);
  const auto given = translations->given_paths.find(real.path());
  return given == translations->given_paths.end() ? address : unix_address(given->second);
}

bool is_translated(const Address& address) {
  return address.is_internet() && mapping_of(address.port(), &PortMapping::asked) != nullptr;
}

}  // namespace stressmin::kernel
