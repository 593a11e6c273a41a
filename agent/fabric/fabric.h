// Notices and transfers between agents over libfabric, driven by a progress thread that sleeps when idle.
#pragma once

#include <array>
#include <functional>

#include "agent/fabric/provider.h"
#include "agent/memory/registration.h"
#include "agent/pool/clock.h"

namespace tileyard {

// Messages that do not carry it are dropped.
using ClusterSecret = std::array<std::byte, 16>;

// Any thread may call. Handlers and completions run on the progress thread, and must not block.
class Fabric {
 public:
  struct Membership {
    AgentId self{};
    std::int32_t agents = 1;
    ClusterSecret secret{};
    Nanoseconds patience = 10 * kSecond;  // for a peer with something under way to show progress
  };
  struct Handlers {
    std::function<void(AgentId from, std::span<const Notice>)> received;  // a greeting has no notices
    // Once for a peer. What was under way with it never completes, and its buffers stay in use.
    std::function<void(AgentId peer, const std::string& why)> lost;
  };
  struct Transfer {
    bool write = false;
    AgentId peer{};
    RemoteAddress remote;
    std::span<std::byte> buffer;
    const Registration* registration = nullptr;  // of the buffer; both stay until `done` runs
    std::function<void()> done;
  };

  static absl::StatusOr<std::unique_ptr<Fabric>> open(const FabricOptions& options,
                                                      const Membership& membership, Handlers handlers);
  virtual ~Fabric() = default;

  virtual std::string address() const = 0;
  virtual std::string interface() const = 0;
  // Lets peers read and write the memory. The registration must end before the fabric does.
  virtual std::optional<Registration> enrol(std::span<std::byte> memory) = 0;
  // Once, with every agent's address by id. Starts the progress thread.
  virtual absl::Status connect(const std::vector<std::string>& addresses) = 0;
  // Stops the progress thread, and with it all handlers and transfers.
  virtual void disconnect() = 0;

  // Never blocks: the planner's per-tile state bounds what can be queued. No notices make a greeting.
  virtual void send(AgentId to, std::span<const Notice> notices) = 0;
  virtual void start(Transfer transfer) = 0;
};

}  // namespace tileyard
