// The agent's two streams to one daemon.
#pragma once

#include <tileyard/internal/link.pb.h>

#include <chrono>
#include <functional>
#include <memory>

#include "core/cluster_directory.h"

namespace tileyard {

class DaemonLink {
 public:
  using Serve = std::function<internal::DataReply(const internal::DataRequest&)>;

  // Waits at most `patience` for the daemon to answer.
  static absl::StatusOr<std::unique_ptr<DaemonLink>> open(const ClusterAccess& access,
                                                          std::chrono::seconds patience);
  // Ends both streams, and waits for the data request under way.
  virtual ~DaemonLink() = default;

  // Any thread may call, and none is blocked. What the daemon asks for bounds the queue.
  virtual void send(internal::AgentMessage message) = 0;
  // For one thread, which has dealt with the message before. The error says why the stream has ended: it is
  // kUnavailable unless the daemon has refused the agent.
  virtual absl::Status receive(internal::DaemonMessage& message) = 0;
  // Once. Answers data requests on a thread and a connection of their own, and reports a Fault if that
  // breaks.
  virtual void serve_data(std::int32_t agent, Serve serve) = 0;
};

}  // namespace tileyard
