#include "agent/fabric/network.h"

namespace tileyard {
namespace {

constexpr Index kMailboxesOffset = 4096;
constexpr Index kBytesForAPeer = sizeof(Mailbox) + sizeof(PacketRing);
constexpr Nanoseconds kBacklogRetry = 200 * kMicrosecond;

}  // namespace

Network::Network(const Options& options, Fabric::Handlers handlers)
    : options_(options),
      handlers_(std::move(handlers)),
      control_bytes_((kMailboxesOffset + options.membership.agents * kBytesForAPeer) / kHugePage * kHugePage +
                     kHugePage),
      peers_(options.membership.agents) {}

absl::StatusOr<std::unique_ptr<Network>> Network::open(const Options& options, Fabric::Handlers handlers) {
  std::unique_ptr<Network> network(new Network(options, std::move(handlers)));
  auto segment = Segment::create(network->control_bytes_ + options.partition_bytes);
  if (!segment.ok()) return segment.status();
  network->segment_ = *std::move(segment);
  const auto received = [self = network.get()](AgentId from, std::span<const Notice> notices) {
    self->peers_[index_of(from)].greeted = true;
    if (!notices.empty()) self->handlers_.received(from, notices);
  };
  auto fabric = Fabric::open(options.fabric, options.membership,
                             {received, network->handlers_.lost, network->handlers_.packet});
  if (!fabric.ok()) return fabric.status();
  network->fabric_ = *std::move(fabric);
  return network;
}

Doorbell& Network::doorbell_of(const Segment& segment) {
  return *reinterpret_cast<Doorbell*>(segment.memory().data());
}

Mailbox& Network::mailbox_in(const Segment& segment, AgentId sender) {
  return reinterpret_cast<Mailbox*>(segment.memory().data() + kMailboxesOffset)[index_of(sender)];
}

// The rings follow the last mailbox.
PacketRing& Network::ring_in(const Segment& segment, AgentId sender) const {
  return reinterpret_cast<PacketRing*>(
      &mailbox_in(segment, AgentId{options_.membership.agents}))[index_of(sender)];
}

Contact Network::contact() const {
  return {fabric_->address(), options_.shared_memory ? segment_->ticket() : ""};
}

absl::Status Network::connect(const std::vector<Contact>& contacts) {
  std::vector<std::string> addresses;
  addresses.reserve(contacts.size());
  for (const Contact& contact : contacts) addresses.push_back(contact.fabric_address);
  if (absl::Status status = fabric_->connect(addresses); !status.ok()) return status;
  for (std::int32_t id = 0; id < options_.membership.agents; ++id) {
    if (AgentId{id} == options_.membership.self) continue;
    Peer& peer = peers_[id];
    if (options_.shared_memory) peer.segment = Segment::attach(contacts[id].shared_memory);
    if (peer.segment) {
      peer.writer.emplace(mailbox_in(*peer.segment, options_.membership.self));
      peer.packets.emplace(ring_in(*peer.segment, options_.membership.self));
      mapped_.push_back(AgentId{id});
    } else {
      fabric_->send(AgentId{id}, {});
    }
  }
  return absl::OkStatus();
}

std::optional<AgentId> Network::await_peers() {
  Nanoseconds waited = 0;
  for (std::int32_t id = 0; id < options_.membership.agents; ++id) {
    Peer& peer = peers_[id];
    while (AgentId{id} != options_.membership.self && !peer.greeted && !peer.maps_us) {
      peer.maps_us = mailbox_in(*segment_, AgentId{id}).attached != 0;
      if (peer.maps_us)
        senders_.push_back(AgentId{id});
      else if ((waited += kMillisecond) > options_.membership.patience)
        return AgentId{id};
      else
        std::this_thread::sleep_for(std::chrono::nanoseconds(kMillisecond));
    }
  }
  return std::nullopt;
}

void Network::send(AgentId to, std::span<const Notice> notices) {
  Peer& peer = peers_[index_of(to)];
  if (!peer.writer) return fabric_->send(to, notices);
  peer.writer->put(notices);
  doorbell_of(*peer.segment).ring();
  if (peer.writer->has_backlog()) doorbell().ring();  // a sleeper here must learn of the deadline
}

void Network::send_packet(AgentId to, std::span<const std::byte> head, std::span<const std::byte> body) {
  Peer& peer = peers_[index_of(to)];
  if (!peer.packets) return fabric_->send_packet(to, head, body);
  peer.packets->put(head, body);
  doorbell_of(*peer.segment).ring();
  if (peer.packets->backlog() > 0) doorbell().ring();
}

std::size_t Network::backlog(AgentId to) const {
  const Peer& peer = peers_[index_of(to)];
  return peer.packets ? peer.packets->backlog() : fabric_->backlog(to);
}

std::byte* Network::mapped(AgentId owner, std::uint64_t offset, Index bytes) const {
  const std::span<std::byte> memory = peers_[index_of(owner)].segment->memory();
  return offset <= memory.size() && static_cast<std::uint64_t>(bytes) <= memory.size() - offset
             ? &memory[offset]
             : nullptr;
}

bool Network::poll_packets(AgentId sender) {
  PacketRing& ring = ring_in(*segment_, sender);
  if (!ring.has_packets()) return false;
  std::atomic<bool>& reading = peers_[index_of(sender)].reading_packets;
  if (reading.exchange(true, std::memory_order_acquire)) return false;
  ring.take([&](std::span<const std::byte> packet) { handlers_.packet(sender, packet); });
  reading.store(false, std::memory_order_release);
  return true;
}

bool Network::poll() {
  bool delivered = false;
  for (const AgentId sender : senders_) {
    delivered |= poll_packets(sender);
    Mailbox& mailbox = mailbox_in(*segment_, sender);
    std::atomic<bool>& reading = peers_[index_of(sender)].reading;
    // Emptied before the next task, but a busy sender cannot keep a worker here.
    for (int round = 0;
         round < 16 && mailbox.has_mail() && !reading.exchange(true, std::memory_order_acquire); ++round) {
      std::array<Notice, 64> notices;
      const std::size_t count = mailbox.take(notices);
      reading.store(false, std::memory_order_release);
      handlers_.received(sender, std::span(notices).first(count));
      delivered = true;
      if (count < notices.size()) break;
    }
  }
  for (const AgentId id : mapped_) {
    Peer& peer = peers_[index_of(id)];
    if (peer.writer && peer.writer->has_backlog() && peer.writer->put({})) doorbell_of(*peer.segment).ring();
    if (peer.packets->backlog() > 0 && peer.packets->drain()) doorbell_of(*peer.segment).ring();
  }
  return delivered;
}

bool Network::has_work() const {
  return std::ranges::any_of(senders_, [&](AgentId sender) {
    return mailbox_in(*segment_, sender).has_mail() || ring_in(*segment_, sender).has_packets();
  });
}

Nanoseconds Network::deadline() const {
  const bool backlog = std::ranges::any_of(peers_, [](const Peer& peer) {
    return peer.writer && (peer.writer->has_backlog() || peer.packets->backlog() > 0);
  });
  return backlog ? now() + kBacklogRetry : kNever;
}

}  // namespace tileyard
