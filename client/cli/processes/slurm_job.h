// The Slurm job that a cluster runs in, as Slurm's own commands see it.
#pragma once

#include <optional>
#include <string>

#include "client/cli/terminal/failure.h"

namespace tileyard {

// The allocation that this process is in, or empty.
std::string current_slurm_job();

struct SlurmJob {
  // Asks squeue. Empty if Slurm does not answer.
  static std::optional<SlurmJob> find(const std::string& id);
  // The one that was noted in a cluster directory, if any.
  static std::optional<SlurmJob> of_cluster(const std::string& directory);
  // Notes it there. An empty id says that the cluster has no job.
  static void note_in(const std::string& directory, const std::string& id);

  bool queued() const;
  // It has ended, or is ending.
  bool over() const;
  // Such as "Slurm job 7 is pending (Resources)" and "Slurm job 7 reached its time limit".
  std::string describe() const;
  // Throws a Failure if scancel refuses.
  void cancel() const;

  std::string id;
  // As squeue prints them. The state is empty once Slurm has forgotten the job.
  std::string state;
  std::string reason;
  std::string start_time;
};

// Names the cluster that this command uses, or with an empty directory none. Only the main thread may call.
void blame_slurm_for_loss_of(const std::string& directory);
// Adds what Slurm says of that cluster's job, if the failure is its loss and the job is not running. Slurm
// ends all processes at once, so that their own accounts may be no more than "an agent was killed".
Failure with_slurm_cause(Failure failure);

// The file of a cluster directory that holds the job's id. It stays, so that clients can ask what happened.
inline constexpr const char* kSlurmJobFile = "slurm-job";
// Beside it once `down` has been run: the user no longer counts on that cluster.
inline constexpr const char* kDismissedFile = "dismissed";

}  // namespace tileyard
