#include "daemon/endpoint.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>

namespace tileyard {
namespace {

std::string join(const std::string& host, int port) {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::parse(const std::string& text) {
  Endpoint endpoint;
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &endpoint.port) ||
      endpoint.port < 0 || endpoint.port > UINT16_MAX) {
    return absl::InvalidArgumentError("'" + text + "' is no address: write HOST:PORT, such as 0.0.0.0:7070");
  }
  std::string& host = endpoint.host;
  host = colon == 0 ? "0.0.0.0" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::InvalidArgumentError("cannot listen on " + text + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  endpoint.loopback = true;
  for (; found != nullptr; found = found->ai_next) {
    if (found->ai_family == AF_INET) {
      const std::uint32_t address =
          ntohl(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr.s_addr);
      endpoint.loopback = endpoint.loopback && address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
      endpoint.wildcard = endpoint.wildcard || address == INADDR_ANY;
    } else {
      const in6_addr& address = reinterpret_cast<const sockaddr_in6*>(found->ai_addr)->sin6_addr;
      endpoint.loopback = endpoint.loopback && IN6_IS_ADDR_LOOPBACK(&address);
      endpoint.wildcard = endpoint.wildcard || IN6_IS_ADDR_UNSPECIFIED(&address);
    }
  }
  return endpoint;
}

std::string Endpoint::text() const { return join(host, port); }

std::string Endpoint::published(int bound_port) const {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (!wildcard || gethostname(name.data(), name.size() - 1) != 0) return join(host, bound_port);
  return join(name.data(), bound_port);
}

}  // namespace tileyard
