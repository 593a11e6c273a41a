// Carries the daemon's methods over gRPC. Nothing else in the daemon knows gRPC.
#pragma once

#include <memory>
#include <optional>

#include "daemon/credentials.h"
#include "daemon/endpoint.h"
#include "daemon/strand/strand.h"

namespace tileyard {

class Cluster;

// Checks the token of every call before it reads a message. Create and destroy it outside a turn, on one
// thread.
class Server {
 public:
  // The first three must outlive the server. A connection that answers no ping for `patience` is closed.
  static absl::StatusOr<std::unique_ptr<Server>> start(Strand& strand, Cluster& cluster, const Tokens& tokens,
                                                       const Endpoint& endpoint,
                                                       const std::optional<TlsIdentity>& tls,
                                                       Seconds patience);
  // Gives open calls a moment to deliver their last messages, and then cancels them.
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace tileyard
