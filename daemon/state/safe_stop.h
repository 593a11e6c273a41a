// Brings a cluster to where it can stop and lose nothing: every array is written out, so that it depends on
// no input file and on no routine, and every running job has a snapshot. Only generated arrays stay as their
// recipes.
#pragma once

#include "daemon/state/checkpoints.h"

namespace tileyard {

// No new work starts while it writes. Destroying it lets the cluster go on. Owned by the strand.
class SafeStop {
 public:
  using Done = std::function<void(const absl::Status&)>;

  // `done` runs once, later, and must not destroy it. If all is well, stop the cluster there and then.
  SafeStop(Resources& resources, Jobs& jobs, Checkpoints& checkpoints, bool patient, Done done);

 private:
  void look();
  absl::StatusOr<bool> advance();
  StorageList unwritten_and_away() const;
  absl::Status check_running_jobs() const;

  Resources& resources_;
  Jobs& jobs_;
  Checkpoints& checkpoints_;
  const bool patient_;
  Done done_;
  std::shared_ptr<RebuildOrder> rebuild_;
  std::shared_ptr<CheckpointOrder> checkpoint_;
  int doubts_ = 0;
  bool swept_ = false;  // since the last checkpoint
  Handle pause_;
  Waker waker_;
};

}  // namespace tileyard
