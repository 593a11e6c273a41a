// Which cluster directory a command means, and what the launcher keeps in it.
#pragma once

#include <string>
#include <vector>

#include "client/cli/arguments.h"
#include "client/cli/process.h"

namespace tileyard {

struct ClusterLocation {
  // Where a new cluster goes: --cluster, TILEYARD_CLUSTER, the directory of this process's Slurm job, or the
  // default, in that order.
  static ClusterLocation for_new(const Arguments& arguments);
  // The same, but if no cluster runs in the default directory, that of the user's one Slurm job, or else of
  // the cluster that stopped last. Throws a Failure if there are several jobs.
  static ClusterLocation of(const Arguments& arguments);
  static ClusterLocation of_job(const std::string& slurm_job);
  // The folder of all directories that the user did not name.
  static std::string home();

  // Whether a daemon holds the directory's lock, be it frozen or still starting.
  bool has_live_daemon() const;

  // Notes the cluster's processes on this machine, so that `down` can end them even if they do not answer.
  void record(const std::vector<Process>& processes) const;
  // Those of them that still run. None, if they were started on another machine or before its last boot.
  std::vector<Process> recorded_processes() const;
  void forget_processes() const;

  // Absolute.
  std::string directory;
  // The user chose it, or has a job queued for it. No private cluster may stand in then.
  bool named = false;
};

}  // namespace tileyard
