// How this agent reaches each peer: through the peer's mapped memory on one host, and otherwise over the
// fabric.
#pragma once

#include "agent/fabric/fabric.h"
#include "agent/fabric/mailbox.h"
#include "agent/fabric/packet_ring.h"
#include "agent/memory/segment.h"
#include "agent/pool/pool.h"

namespace tileyard {

struct Contact {
  std::string fabric_address;
  std::string shared_memory;  // a segment's ticket; empty if the agent shares none
};

// Owns the agent's segment, which holds its doorbell, a mailbox and a ring of packets for each peer, and
// then its partition.
// Any thread may call, once `connect` and `await_peers` have returned. Workers poll the mailboxes.
class Network final : public Poller {
 public:
  struct Options {
    FabricOptions fabric;
    Fabric::Membership membership;
    bool shared_memory = true;
    Index partition_bytes = 0;
  };

  static absl::StatusOr<std::unique_ptr<Network>> open(const Options& options, Fabric::Handlers handlers);

  Contact contact() const;
  // With every agent's contact, by id. Greets each peer.
  absl::Status connect(const std::vector<Contact>& contacts);
  // Waits for each peer's greeting, and returns the first that is missing after the membership's patience.
  std::optional<AgentId> await_peers();

  Fabric& fabric() { return *fabric_; }
  Doorbell& doorbell() { return doorbell_of(*segment_); }
  std::span<std::byte> partition_range() const { return segment_->memory().subspan(control_bytes_); }

  void send(AgentId to, std::span<const Notice> notices);
  // As in Fabric. To a mapped peer, a worker delivers the packet as it polls.
  void send_packet(AgentId to, std::span<const std::byte> head, std::span<const std::byte> body);
  std::size_t backlog(AgentId to) const;
  // Whether this agent has mapped the peer's memory, and the reverse.
  bool maps(AgentId peer) const { return peers_[index_of(peer)].segment != nullptr; }
  bool mapped_by(AgentId peer) const { return peers_[index_of(peer)].maps_us; }
  int mapped_peers() const { return static_cast<int>(mapped_.size()); }
  // Between a tile's place in its owner's memory and in a peer's mapping. Null if it is out of bounds.
  std::uint64_t offset_of(const std::byte* data) const { return data - segment_->memory().data(); }
  std::byte* base() const { return segment_->memory().data(); }
  std::byte* mapped(AgentId owner, std::uint64_t offset, Index bytes) const;

  bool poll() override;
  bool has_work() const override;
  Nanoseconds deadline() const override;

 private:
  struct Peer {
    std::unique_ptr<Segment> segment;
    std::optional<MailboxWriter> writer;
    std::optional<PacketWriter> packets;
    bool maps_us = false;
    std::atomic<bool> greeted{false};
    std::atomic<bool> reading{false};  // a worker is at its mailbox
    std::atomic<bool> reading_packets{false};
  };

  Network(const Options& options, Fabric::Handlers handlers);
  static Doorbell& doorbell_of(const Segment& segment);
  static Mailbox& mailbox_in(const Segment& segment, AgentId sender);
  PacketRing& ring_in(const Segment& segment, AgentId sender) const;
  bool poll_packets(AgentId sender);

  const Options options_;
  const Fabric::Handlers handlers_;
  const Index control_bytes_;
  std::unique_ptr<Segment> segment_;
  std::deque<Peer> peers_;
  std::vector<AgentId> mapped_;   // by this agent
  std::vector<AgentId> senders_;  // that map this agent
  std::unique_ptr<Fabric> fabric_;
};

}  // namespace tileyard
