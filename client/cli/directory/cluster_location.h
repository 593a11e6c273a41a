// Which cluster directory a command means, and what the launcher keeps in it.
#pragma once

#include <string>
#include <vector>

#include "client/cli/processes/process.h"
#include "client/cli/syntax/arguments.h"

namespace tileyard {

// It is there while all the work in a directory is that of `run`, whose success ends it.
inline constexpr const char* kRunFile = "run";

struct ClusterLocation {
  // Where a new cluster goes: --resume, --cluster, TILEYARD_CLUSTER, the directory of this process's Slurm
  // job, or the default, in that order.
  static ClusterLocation for_new(const Arguments& arguments);
  // The same, but if no cluster runs in the default directory, that of the user's one Slurm job, or else of
  // the cluster that stopped last. Throws a Failure if there are several jobs.
  static ClusterLocation of(const Arguments& arguments);
  static ClusterLocation of_job(const std::string& slurm_job);
  // The folder of all directories that the user did not name.
  static std::string home();
  // A new directory there. Throws a Failure.
  static ClusterLocation make_for_run();
  // Those in `home`, and the others in which this user has started a cluster with a journal.
  static std::vector<ClusterLocation> known();
  void add_to_known() const;

  std::string path_of(const char* file) const { return directory + "/" + file; }
  bool has(const char* file) const;
  void remove(const char* file) const;

  // Whether a daemon holds the directory's lock, be it frozen or still starting.
  bool has_live_daemon() const;

  // Notes the cluster's processes on this machine, so that `down` can end them even if they do not answer.
  // Those of the launcher have no `group`.
  void record(const std::vector<Process>& processes, const std::string& group = "") const;
  // Those of all groups that still run, but for this one. None, if they were started on another machine or
  // before its last boot.
  std::vector<Process> recorded_processes() const;
  // Whether the launcher's were started on this machine since then, and not forgotten.
  bool was_started_here() const;
  // One group, or else all.
  void forget_processes(const std::string& group = "") const;

  // Absolute.
  std::string directory;
  // The user chose it, or has a job queued for it. No private cluster may stand in then.
  bool named = false;
};

}  // namespace tileyard
