// A daemon's life, from claiming its directory to leaving the reason why it stopped.
#pragma once

#include <absl/status/statusor.h>

#include "daemon/settings/settings.h"

namespace tileyard {

struct DaemonOptions {
  Settings settings;
  std::string directory;
  std::string listen = "127.0.0.1:0";
  std::string metrics_listen;  // none if empty
  std::string token_file;      // a random token if empty
  std::string tls_certificate;
  std::string tls_key;
  std::string checkpoints;  // likewise
  int lifeline = -1;
  bool temporary = false;
  bool journal = true;
  bool discard = false;  // the work of an earlier cluster
};

// Returns once the daemon has stopped, or with the reason why it could not start. Call before any thread
// exists.
absl::Status run_daemon(DaemonOptions options);

// These two start no cluster, and refuse a directory that has one. The text is a KeptWork's.
absl::StatusOr<std::string> describe_work(const DaemonOptions& options);
absl::Status erase_work(const DaemonOptions& options);

}  // namespace tileyard
