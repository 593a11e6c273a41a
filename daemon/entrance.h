// Where the daemon listens, and how it and its callers prove who they are.
#pragma once

#include "daemon/credentials.h"
#include "daemon/daemon.h"
#include "daemon/directory_claim.h"
#include "daemon/endpoint.h"

namespace tileyard {

struct Entrance {
  Endpoint api;
  std::optional<Endpoint> metrics;
  Tokens tokens;
  std::optional<TlsIdentity> tls;

  // A restarted daemon takes all of it over from the last one, so that agents and clients need no news.
  static absl::StatusOr<Entrance> prepare(const DaemonOptions& options);

  // The address comes last, and shows that the rest is there.
  absl::Status publish(const DirectoryClaim& directory, const DaemonOptions& options,
                       const std::string& address) const;
};

}  // namespace tileyard
