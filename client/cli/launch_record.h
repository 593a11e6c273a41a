// How the cluster in a directory was started, which is what `restart` needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/launch_options.h"

namespace tileyard {

// Only `up` leaves one, and it goes when the cluster is stopped.
struct LaunchRecord {
  static std::optional<LaunchRecord> read(const std::string& directory);
  static void remove(const std::string& directory);
  // For a cluster that this process has started.
  static void write(const std::string& directory, const LaunchOptions& options, bool supervised);

  // Checks them again, and throws a Failure if a file has gone.
  LaunchOptions options() const;
  bool on_this_host() const;

  // A process stays with the cluster, starts it again when asked, and removes this record as it ends.
  bool supervised = false;
  std::string host;
  // As LaunchOptions::words.
  std::vector<std::string> words;
};

}  // namespace tileyard
