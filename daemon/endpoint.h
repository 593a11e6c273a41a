// An address to listen on.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace tileyard {

struct Endpoint {
  std::string host;  // without brackets
  int port = 0;      // 0 asks for any free one
  bool loopback = false;
  bool wildcard = false;

  // Reads HOST:PORT, [IPV6]:PORT or :PORT, and looks the host up.
  static absl::StatusOr<Endpoint> parse(const std::string& text);

  std::string text() const;
  // What others connect to, once the port is known: a wildcard becomes this host's name.
  std::string published(int bound_port) const;
};

}  // namespace tileyard
