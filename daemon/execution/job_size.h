// From a survey to a claim for memory, and from what was granted to the figures in StartJob.
#pragma once

#include "core/plan/tuning.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/arrays_in_use.h"

namespace tileyard {

// The memory that one job needs on each agent. Immutable.
class JobSize {
 public:
  JobSize(const v1::Estimate& estimate, const Membership& membership)
      : array_bytes_(estimate.array_bytes().begin(), estimate.array_bytes().end()),
        copies_(!membership.all_share_memory()),  // agents that map each other's memory make none
        task_bytes_(copies_ ? estimate.task_bytes() : 0) {
    array_bytes_.resize(membership.agent_count());
    for (std::int32_t agent = 0; agent < membership.agent_count(); ++agent)
      workers_.push_back(membership.cores_of(AgentId{agent}));
  }

  // Sets `need` and `slack`.
  Admission::Request request(const ArraysInUse& inputs) const {
    BytesByAgent input_bytes = inputs.present();
    add_to(input_bytes, inputs.absent());
    Admission::Request request{.need = array_bytes_, .slack = BytesByAgent(array_bytes_.size())};
    for (std::size_t agent = 0; copies_ && agent < array_bytes_.size(); ++agent) {
      request.slack[agent] =
          kTuning.copy_slack(input_bytes[agent] + array_bytes_[agent], task_bytes_, workers_[agent]);
      request.need[agent] += task_bytes_;
    }
    return request;
  }

  const BytesByAgent& array_bytes() const { return array_bytes_; }
  BytesByAgent copy_bytes(BytesByAgent slack) const {
    for (Index& bytes : slack) bytes += task_bytes_;
    return slack;
  }

 private:
  BytesByAgent array_bytes_;
  std::vector<Index> workers_;
  bool copies_;
  Index task_bytes_;
};

}  // namespace tileyard
