// Brings a cluster to where it can stop and lose nothing: every array is written out, so that it depends on
// no input file and on no routine, and every running job has a snapshot. Only generated arrays stay as their
// recipes.
#pragma once

#include "daemon/durability/cluster_files.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/jobs/jobs.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuilder.h"
#include "daemon/recovery/checkpoints.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/checkpoint_order.h"

namespace tileyard {

// No new work starts while it writes. Destroying it lets the cluster go on. Owned by the strand.
class SafeStop {
 public:
  using Done = std::function<void(const absl::Status&)>;

  struct Uses {
    Strand& strand;
    const JournalWriter& journal;
    ClusterFiles& cluster_files;
    Membership& membership;
    Admission& admission;
    const StorageTable& storages;
    Rebuilder& rebuilder;
    Jobs& jobs;
    Checkpoints& checkpoints;
  };

  // `done` runs once, later, and must not destroy it. If all is well, stop the cluster there and then.
  SafeStop(const Uses& uses, bool patient, Done done);

 private:
  void look();
  absl::StatusOr<bool> advance();
  StorageList unwritten_and_away() const;
  absl::Status check_running_jobs() const;

  const Uses uses_;
  const bool patient_;
  Done done_;
  std::shared_ptr<RebuildOrder> rebuild_;
  std::shared_ptr<CheckpointOrder> checkpoint_;
  int tries_ = 0;
  bool swept_ = false;  // since the last checkpoint
  Handle pause_;
  Waker waker_;
};

}  // namespace tileyard
