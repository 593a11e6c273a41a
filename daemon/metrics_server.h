// Serves GET /metrics over HTTP to callers with either token.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "daemon/credentials.h"
#include "daemon/endpoint.h"

namespace tileyard {

// It has its own thread, and a bounded number of connections, each of which gets one request and a few
// seconds.
class MetricsServer {
 public:
  // `tokens` must outlive the server. `render` runs on the server's thread. With `tls` it speaks HTTPS.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> start(const Endpoint& endpoint, const Tokens& tokens,
                                                              const std::optional<TlsIdentity>& tls,
                                                              std::function<std::string()> render);
  virtual ~MetricsServer() = default;

  virtual int port() const = 0;
};

}  // namespace tileyard
