// The streams to the agents: commands and data go down, and what comes up goes to whoever waits for it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <tileyard/internal/link.pb.h>

#include <deque>
#include <optional>
#include <vector>

#include "core/layout/layout.h"
#include "daemon/calls/rpc.h"
#include "daemon/strand/handle.h"

namespace tileyard {

// Hears what agents say about one job, or one request. It must not destroy itself meanwhile.
class JobListener {
 public:
  virtual ~JobListener() = default;
  virtual void on_message(AgentId agent, internal::AgentMessage& message) = 0;
  virtual void on_progress(AgentId /*agent*/, internal::JobProgress& /*progress*/) {}
};

// What is sent to an agent without a stream is dropped, since Membership has ended the epoch by then. The
// senders bound the queues: jobs by their limits, transfers by their windows. Owned by the strand.
class AgentLinks {
 public:
  using OnReply = std::function<void(internal::DataReply&)>;

  enum class Topic : std::uint8_t { job, pause, disk, files, places };

  AgentLinks();

  // Finishes the Data streams, forgets the replies that are due, and makes room for `agents` without streams.
  void reset(std::int32_t agents, const absl::Status& status);
  // 0 between two epochs.
  std::int32_t agents() const { return static_cast<std::int32_t>(links_.size()); }

  // `sent` messages have gone down this stream already.
  void attach_control(AgentId agent, Rpc& call, std::int64_t sent);
  void attach_data(AgentId agent, Rpc& call);
  bool has_data(AgentId agent) const { return links_[index_of(agent)].data != nullptr; }
  std::optional<AgentId> owner_of_data(const Rpc& call) const;

  void send(AgentId agent, const internal::DaemonMessage& message);
  void broadcast(const internal::DaemonMessage& message);
  // For SaveJob, SaveArrays and LoadArrays.
  std::int64_t next_request() { return ++requests_; }

  // The agent serves `request` after every RetireJob and DropArray sent so far.
  void request(AgentId agent, internal::DataRequest& request, OnReply on_reply);
  // False if no reply was due.
  bool take_reply(AgentId agent, internal::DataReply& reply);

  // One listener for each, for as long as the handle lives. `id` is a job's, with `disk` a request's, and
  // with `places` 0.
  Handle listen(std::int64_t id, JobListener& listener, Topic topic = Topic::job);
  void deliver(AgentId agent, internal::AgentMessage& message);

 private:
  struct Link {
    Rpc* control = nullptr;
    Rpc* data = nullptr;
    std::int64_t sent = 0;
    std::int64_t sync = 0;
    std::deque<OnReply> replies_due;
  };

  std::vector<Link> links_;
  absl::flat_hash_map<std::pair<Topic, std::int64_t>, JobListener*> listeners_;
  std::int64_t requests_;
};

}  // namespace tileyard
