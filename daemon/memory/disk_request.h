// Has all agents write or read files of tiles.
#pragma once

#include "daemon/membership/agent_links.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// One SaveJob, SaveArrays or LoadArrays. Destroy it only after its result, or with its epoch. Owned by the
// strand.
class DiskRequest : private JobListener {
 public:
  // Numbers `message` and sends it.
  DiskRequest(AgentLinks& links, internal::DaemonMessage message, Wake on_result);
  DiskRequest(const DiskRequest&) = delete;
  DiskRequest& operator=(const DiskRequest&) = delete;

  std::int64_t id() const { return id_; }
  bool done() const { return answers_due_ == 0; }
  // The first error of an agent.
  absl::Status status() const;
  // Of all agents together.
  const internal::DiskResult& result() const { return result_; }

 private:
  void on_message(AgentId agent, internal::AgentMessage& message) override;

  std::int64_t id_;
  std::int32_t answers_due_;
  bool answered_ = false;
  internal::DiskResult result_;
  Wake on_result_;
  Handle listening_;
};

}  // namespace tileyard
