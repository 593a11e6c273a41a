#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/checked_workflow.h"
#include "daemon/submissions/checkpoint_order.h"
#include "daemon/submissions/job_arrays.h"
#include "daemon/submissions/job_files.h"
#include "daemon/submissions/job_record.h"
#include "daemon/submissions/job_stream.h"
#include "daemon/submissions/latest_snapshot.h"
#include "daemon/submissions/replaced_files.h"

namespace tileyard {

// What an unfinished job keeps from one attempt to the next. Owned by the strand.
struct AcceptedJob {
  struct Uses {
    Strand& strand;
    JournalWriter& journal;
    ClusterFiles& cluster_files;
    const Origins& origins;
    AgentLinks& links;
    StorageTable& storages;
    NamedArrays& arrays;
    OrderCheckpoint order_checkpoint;
  };

  // Promises the job's effects.
  AcceptedJob(const Uses& uses, CheckedWorkflow checked, bool trace, v1::Job& description, const Wake& wake);
  // Takes over a job of an earlier daemon.
  AcceptedJob(const Uses& uses, CheckedWorkflow checked, const stored::Request& request,
              stored::Progress progress, const NamedArrays::Versions& versions, v1::Job& description,
              const Wake& wake);

  std::int64_t id() const { return description.id(); }
  const v1::Workflow& workflow() const { return submission->workflow(); }

  v1::Job& description;
  const Wake wake;
  const bool trace;
  const Seconds submitted;
  bool inherited = false;  // from an earlier cluster
  absl::Status stop_reason;
  std::unique_ptr<internal::Submission> submission;
  std::unique_ptr<Program> program;  // for a job from the journal, null until it is steered
  JobArrays arrays;
  JobRecord record;
  JobFiles files;
  ReplacedFiles replaced_files;
  LatestSnapshot snapshot;
  std::optional<JobStream> stream;
};

}  // namespace tileyard
