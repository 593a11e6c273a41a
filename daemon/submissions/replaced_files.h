#pragma once

#include <algorithm>

#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/checkpoint_order.h"

namespace tileyard {

// Before a job replaces a file, the arrays that were read from that file get a checkpoint. If that fails,
// writing the file may be their only way out of the cluster, so the job goes on. Owned by the strand.
class ReplacedFiles {
 public:
  ReplacedFiles(const JournalWriter& journal, const Origins& origins, OrderCheckpoint order_checkpoint)
      : journal_(journal), origins_(origins), order_checkpoint_(std::move(order_checkpoint)) {}

  // Whether the workflow may write its files now. If not, `wake` follows when it may.
  bool may_replace(const v1::Workflow& workflow, const Wake& wake) {
    const auto is_needed = [&](const auto& output) {
      return !output.second.file().empty() && origins_.needs_file(output.second.file());
    };
    if (!order_ && journal_.enabled() &&
        std::any_of(workflow.outputs().begin(), workflow.outputs().end(), is_needed)) {
      order_ = std::make_shared<CheckpointOrder>(
          CheckpointOrder{.on_result = wake, .patient = false, .spares_generated = true});
      order_checkpoint_(order_);
    }
    return !order_ || order_->result;
  }

 private:
  const JournalWriter& journal_;
  const Origins& origins_;
  OrderCheckpoint order_checkpoint_;
  std::shared_ptr<CheckpointOrder> order_;
};

}  // namespace tileyard
