#include "os/socket_address.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

namespace stressmin {
namespace {

template <class Form>
Form in_form(const SocketAddress& address) {
  Form form{};
  std::memcpy(&form, &address.storage, sizeof form);
  return form;
}

std::optional<in_addr> ipv4_host_of(const SocketAddress& address) {
  if (address.family() == AF_INET) return in_form<sockaddr_in>(address).sin_addr;
  const in6_addr host = in_form<sockaddr_in6>(address).sin6_addr;
  return IN6_IS_ADDR_V4MAPPED(&host) ? std::optional(in_addr{host.s6_addr32[3]}) : std::nullopt;
}

}  // namespace

SocketAddress::SocketAddress(const void* given, std::size_t length)
    : size(static_cast<socklen_t>(given == nullptr ? 0 : std::min(length, sizeof storage))) {
  if (size != 0) std::memcpy(&storage, given, size);
}

SocketAddress SocketAddress::of_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = path.copy(address.sun_path, sizeof address.sun_path);
  const bool has_terminator = !path.starts_with('\0') && size < sizeof address.sun_path;
  return {&address, offsetof(sockaddr_un, sun_path) + size + (has_terminator ? 1 : 0)};
}

// The port is in the same place in both families.
std::uint16_t SocketAddress::port() const { return ntohs(in_form<sockaddr_in>(*this).sin_port); }

void SocketAddress::set_port(std::uint16_t port) {
  port = htons(port);
  std::memcpy(reinterpret_cast<char*>(&storage) + offsetof(sockaddr_in, sin_port), &port,
              sizeof port);
}

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (const std::optional<in_addr> host = ipv4_host_of(*this))
    return ::inet_ntop(AF_INET, &*host, text.data(), text.size());
  const in6_addr host = in_form<sockaddr_in6>(*this).sin6_addr;
  return ::inet_ntop(AF_INET6, &host, text.data(), text.size());
}

bool SocketAddress::is_loopback() const {
  if (const std::optional<in_addr> host = ipv4_host_of(*this))
    return host->s_addr == INADDR_ANY || ntohl(host->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  const in6_addr host = in_form<sockaddr_in6>(*this).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&host) || IN6_IS_ADDR_UNSPECIFIED(&host);
}

SocketAddress SocketAddress::dead_end() const {
  const sockaddr_in ipv4{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (family() == AF_INET) return {&ipv4, sizeof ipv4};
  sockaddr_in6 ipv6{.sin6_family = AF_INET6};
  ::inet_pton(AF_INET6, ipv4_host_of(*this) ? "::ffff:127.0.0.1" : "::1", &ipv6.sin6_addr);
  return {&ipv6, sizeof ipv6};
}

std::string SocketAddress::path() const {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (family() != AF_UNIX || size <= kStart) return {};
  const char* text = reinterpret_cast<const char*>(&storage) + kStart;
  const std::size_t room = std::min<std::size_t>(size - kStart, sizeof(sockaddr_un::sun_path));
  return {text, *text == '\0' ? room : ::strnlen(text, room)};
}

std::string SocketAddress::text() const {
  if (is_internet())
    return (ipv4_host_of(*this) ? host() : '[' + host() + ']') + ':' + std::to_string(port());
  if (family() != AF_UNIX) return "an address of family " + std::to_string(family());
  std::string name = path();
  name.erase(name.find_last_not_of('\0') + 1);
  std::ranges::replace(name, '\0', '@');
  return name;
}

void SocketAddress::give_to(void* buffer, socklen_t* length) const {
  if (buffer != nullptr && length != nullptr)
    std::memcpy(buffer, &storage, std::min(std::exchange(*length, size), size));
}

}  // namespace stressmin
