// How the cluster in a directory was started, which is what `restart`, `join` and resuming need.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/directory/cluster_location.h"
#include "client/cli/directory/launch_options.h"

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

  // The process that stays with the cluster starts it again when asked, and removes this record as it ends.
  // Otherwise it only restarts a killed daemon.
  bool supervised = false;
  std::string host;
  // As LaunchOptions::words.
  std::vector<std::string> words;
};

// Notes those options of any cluster that resuming and `join` need. Unlike its record, they outlast it.
void remember_options(const ClusterLocation& location, const LaunchOptions& options);

// With `start` settled by what the directory holds; a requeued Slurm job always resumes that. A resumed
// cluster has the plugins, data roots and disk settings of the last, unless others are given, and the builds
// of plugins that its work began with.
LaunchOptions options_to_start(const Arguments& arguments, const ClusterLocation& location);

// For new agents of the cluster there: what its first agents were given, unless the arguments say otherwise.
LaunchOptions options_to_join(const Arguments& arguments, const ClusterLocation& location);

}  // namespace tileyard
