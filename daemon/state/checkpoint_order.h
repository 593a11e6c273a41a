#pragma once

#include <tileyard/v1/cluster.pb.h>

#include "daemon/state/ledger.h"

namespace tileyard {

struct CheckpointOrder {
  Wake on_result;
  bool patient = true;  // it waits for the snapshots that the rest go ahead of
  bool spares_generated = false;
  std::optional<absl::StatusOr<v1::Checkpoint>> result;
};

}  // namespace tileyard
