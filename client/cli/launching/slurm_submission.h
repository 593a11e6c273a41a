// `up --slurm`: a batch job that runs a cluster.
#pragma once

#include "client/cli/launching/launcher.h"
#include "client/cli/processes/slurm_job.h"

namespace tileyard {

struct SlurmSubmission {
  // Unless `location` is named, the cluster gets its job's own directory. Throws a Failure if sbatch refuses.
  static SlurmSubmission submit(const ClusterLocation& location, const LaunchOptions& options,
                                const std::vector<std::string>& sbatch_options);

  // Shows each change of the job's state in the queue, and returns once the cluster is ready. Cancels the job
  // if it is interrupted, and throws a Failure then or if the job ends.
  v1::Cluster await_cluster() const;

  // As it was just after it was submitted.
  SlurmJob job;
  std::string directory;
  // The job's output.
  std::string log;
};

}  // namespace tileyard
