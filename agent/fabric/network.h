// How this agent reaches each peer: through the peer's mapped memory on one host, and otherwise over the
// fabric. If all agents share a host, there is no fabric.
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
  std::string memory_domain;  // as Segment::domain, or likewise empty
};

// Whether two agents on different hosts greet each other at the start. All do in a cluster of up to 17. In a
// larger one each has a few dozen such peers, which shows a bad card or cable, and meets the rest on demand.
bool greet_each_other(AgentId one, AgentId other, std::int32_t agents);

// Owns the agent's segment, which holds its doorbells, a mailbox and a ring of packets for each peer, and
// then its partition.
// Any thread may call, once `connect` has returned. Workers poll the mailboxes.
class Network final : public Poller {
 public:
  struct Options {
    FabricOptions fabric;
    Fabric::Membership membership;
    bool shared_memory = true;
    Index partition_bytes = 0;
  };

  static absl::StatusOr<std::unique_ptr<Network>> open(const Options& options, Fabric::Handlers handlers);

  const Route& route() const { return route_; }
  Contact contact() const;
  // With every agent's contact, by id. Greets peers, and returns one whose greeting does not come within the
  // membership's patience.
  std::optional<AgentId> connect(const std::vector<Contact>& contacts);
  // Ends all transfers, and the fabric's calls of the handlers.
  void disconnect();

  // Only while some peer is not mapped.
  Fabric& fabric() { return *fabric_; }
  // As in Fabric. Without a fabric, nothing is locked and nothing can fail.
  std::optional<Registration> enrol(std::span<std::byte> memory);
  // For memory that is only to be read. RDMA cannot register constant pages, so the result may hold a copy.
  std::optional<Registration> enrol_source(std::span<const std::byte> memory);
  void expect_traffic(bool expected);
  void leave_fabric();

  Doorbell& doorbell() { return doorbells_of(*segment_).workers; }
  // It also rings for the notices of a job that pages, which must not wait until a worker is free.
  Doorbell& pager_doorbell() { return doorbells_of(*segment_).pager; }
  std::span<std::byte> partition_range() const { return segment_->memory().subspan(control_bytes_); }

  void send(AgentId to, std::span<const Notice> notices);
  // As in Fabric. To a mapped peer, a worker delivers the packet as it polls.
  void send_packet(AgentId to, std::span<const std::byte> head, std::span<const std::byte> body);
  std::size_t backlog(AgentId to) const;
  // These two do a worker's part for packets alone. `drain` returns the backlog that is left.
  std::size_t drain(AgentId to);
  bool poll_packets();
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
  struct Doorbells {
    alignas(kCacheLine) Doorbell workers;
    alignas(kCacheLine) Doorbell pager;
  };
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
  static Doorbells& doorbells_of(const Segment& segment);
  static Doorbell& doorbell_of(const Segment& segment) { return doorbells_of(segment).workers; }
  static Mailbox& mailbox_in(const Segment& segment, AgentId sender);
  PacketRing& ring_in(const Segment& segment, AgentId sender) const;
  absl::Status open_fabric();
  std::optional<AgentId> await_greetings(const std::vector<AgentId>& greeters);
  bool poll_packets(AgentId sender);

  const Options options_;
  const Fabric::Handlers handlers_;
  const Index control_bytes_;
  std::unique_ptr<Segment> segment_;
  std::deque<Peer> peers_;
  std::vector<AgentId> mapped_;   // by this agent
  std::vector<AgentId> senders_;  // that map this agent
  Route route_;
  std::unique_ptr<Fabric> fabric_;  // may be null
};

}  // namespace tileyard
