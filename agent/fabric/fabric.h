// Notices, packets and transfers between agents over libfabric, driven by a progress thread that sleeps when
// idle, or by a worker that waits for them.
#pragma once

#include <array>
#include <functional>

#include "agent/fabric/routes.h"
#include "agent/memory/registration.h"
#include "agent/pool/clock.h"

namespace tileyard {

// Messages that do not carry it are dropped.
using ClusterSecret = std::array<std::byte, 16>;

// The most bytes in a packet: 64 KiB of payload, and its heads.
inline constexpr std::size_t kMaxPacketBytes = (std::size_t{64} << 10) + 256;

// Any thread may call. Handlers and completions run one at a time, on the progress thread or inside `attend`,
// and must not block.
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
    std::function<void(AgentId from, std::span<const std::byte>)> packet;  // may be empty
  };
  struct Transfer {
    bool write = false;
    AgentId peer{};
    RemoteAddress remote;
    std::span<std::byte> buffer;
    const Registration* registration = nullptr;  // of the buffer; both stay until `done` runs
    std::function<void()> done;
  };

  static absl::StatusOr<std::unique_ptr<Fabric>> open(const FabricOffer& offer, const Membership& membership,
                                                      Handlers handlers);
  virtual ~Fabric() = default;

  virtual std::string address() const = 0;
  // Lets peers read and write the memory. The registration must end before the fabric does.
  virtual std::optional<Registration> enrol(std::span<std::byte> memory) = 0;
  // Once, with every agent's address by id. Starts the progress thread, or else returns an agent whose
  // address is of no use here. A peer costs nothing until its first message or transfer.
  virtual std::optional<AgentId> connect(const std::vector<std::string>& addresses) = 0;
  // Between jobs no traffic is expected, and a provider that cannot sleep is polled rarely.
  virtual void expect_traffic(bool expected) = 0;
  // Stops the progress thread, and with it all handlers and transfers.
  virtual void disconnect() = 0;

  // Never blocks: the planner's per-tile state bounds what can be queued. No notices make a greeting.
  virtual void send(AgentId to, std::span<const Notice> notices) = 0;
  virtual void start(Transfer transfer) = 0;

  // For callers that care about microseconds: these post from the calling thread.

  // Copies head and body into one packet. Packets may overtake each other. The caller bounds the backlog.
  virtual void send_packet(AgentId to, std::span<const std::byte> head, std::span<const std::byte> body) = 0;
  // Packets that the provider has not taken yet.
  virtual std::size_t backlog(AgentId to) const = 0;
  virtual void start_at_once(Transfer transfer) = 0;
  // Drives the fabric once. While a worker keeps calling, the progress thread stands by; after `leave` it
  // takes over at once, and otherwise within a millisecond.
  virtual void attend() = 0;
  virtual void leave() = 0;
};

}  // namespace tileyard
