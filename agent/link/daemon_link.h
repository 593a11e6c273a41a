// The agent's two streams to the daemon.
#pragma once

#include <tileyard/internal/link.pb.h>

#include <chrono>
#include <functional>
#include <memory>

#include "core/cluster_directory.h"

namespace tileyard {

// It lasts as long as the process, since its threads are never joined.
class DaemonLink {
 public:
  // Waits at most `patience` for the daemon to answer.
  static absl::StatusOr<DaemonLink*> open(const ClusterAccess& access, std::chrono::seconds patience);
  virtual ~DaemonLink() = default;

  // Any thread may call, and none is blocked. What the daemon asks for bounds the queue.
  virtual void send(internal::AgentMessage message) = 0;
  // For one thread. The error says why the stream has ended.
  virtual absl::Status receive(internal::DaemonMessage& message) = 0;
  // Answers data requests on the caller's thread, over a connection of their own, until the daemon goes.
  virtual void serve_data(std::int32_t agent,
                          const std::function<internal::DataReply(const internal::DataRequest&)>& serve) = 0;
};

}  // namespace tileyard
