// Which cluster directory a command means, and what the launcher keeps in it.
#pragma once

#include <string>
#include <vector>

#include "client/cli/arguments.h"
#include "client/cli/process.h"

namespace tileyard {

struct ClusterLocation {
  // From --cluster, TILEYARD_CLUSTER or the default, in that order.
  static ClusterLocation of(const Arguments& arguments);

  // Whether a daemon holds the directory's lock, be it frozen or still starting.
  bool has_live_daemon() const;

  // Notes the cluster's processes on this machine, so that `down` can end them even if they do not answer.
  void record(const std::vector<Process>& processes) const;
  // Those of them that still run. None, if they were started on another machine or before its last boot.
  std::vector<Process> recorded_processes() const;
  void forget_processes() const;

  // Absolute.
  std::string directory;
  // The user chose it.
  bool named = false;
};

}  // namespace tileyard
