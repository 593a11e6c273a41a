#pragma once

#include <tileyard/v1/cluster.pb.h>

#include "daemon/strand/wake.h"

namespace tileyard {

// Asks for a checkpoint. Its owner keeps it until it has a result. Owned by the strand.
struct CheckpointOrder {
  Wake on_result;
  bool patient = true;            // it also waits for the snapshots of jobs that are slow to pause
  bool spares_generated = false;  // arrays that can be generated again need not be written
  std::optional<absl::StatusOr<v1::Checkpoint>> result;
};

using OrderCheckpoint = std::function<void(const std::shared_ptr<CheckpointOrder>&)>;

}  // namespace tileyard
