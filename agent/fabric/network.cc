#include "agent/fabric/network.h"

#include <bit>
#include <thread>

namespace tileyard {
namespace {

constexpr Index kMailboxesOffset = 4096;
constexpr Index kBytesForAPeer = sizeof(Mailbox) + sizeof(PacketRing);
constexpr Nanoseconds kBacklogRetry = 200 * kMicrosecond;
constexpr std::int32_t kNearestGreeted = 8;

}  // namespace

bool greet_each_other(AgentId one, AgentId other, std::int32_t agents) {
  const std::int32_t apart = std::abs(index_of(one) - index_of(other));
  const std::int32_t round_the_ring = std::min(apart, agents - apart);
  return round_the_ring <= kNearestGreeted || std::has_single_bit(static_cast<unsigned>(round_the_ring));
}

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
  const bool needs_fabric = options.fabric.first_route != kSharedMemoryRoute;
  absl::Status status = needs_fabric ? network->open_fabric() : check_fabric_names(options.fabric);
  if (!status.ok()) return status;
  return network;
}

absl::Status Network::open_fabric() {
  const auto received = [this](AgentId from, std::span<const Notice> notices) {
    peers_[index_of(from)].greeted = true;
    if (!notices.empty()) handlers_.received(from, notices);
  };
  auto route = take_first_route(options_.fabric, options_.membership.agents, [&](const FabricOffer& offer) {
    auto fabric = Fabric::open(offer, options_.membership, {received, handlers_.lost, handlers_.packet});
    if (!fabric.ok()) return fabric.status();
    fabric_ = *std::move(fabric);
    return absl::OkStatus();
  });
  if (!route.ok()) return route.status();
  route_ = *std::move(route);
  return absl::OkStatus();
}

Network::Doorbells& Network::doorbells_of(const Segment& segment) {
  return *reinterpret_cast<Doorbells*>(segment.memory().data());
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
  Contact contact{fabric_ ? fabric_->address() : ""};
  if (options_.shared_memory) {
    contact.shared_memory = segment_->ticket();
    contact.memory_domain = Segment::domain();
  }
  return contact;
}

std::optional<AgentId> Network::connect(const std::vector<Contact>& contacts) {
  std::vector<std::string> addresses;
  addresses.reserve(contacts.size());
  for (const Contact& contact : contacts) addresses.push_back(contact.fabric_address);
  if (const std::optional<AgentId> useless = fabric_ ? fabric_->connect(addresses) : std::nullopt)
    return useless;

  const AgentId self = options_.membership.self;
  const std::string& own_domain = contacts[index_of(self)].memory_domain;
  std::vector<AgentId> greeters;
  for (std::int32_t id = 0; id < options_.membership.agents; ++id) {
    const bool neighbour = !own_domain.empty() && contacts[id].memory_domain == own_domain;
    if (AgentId{id} == self ||
        !(neighbour || greet_each_other(self, AgentId{id}, options_.membership.agents)))
      continue;
    greeters.push_back(AgentId{id});
    Peer& peer = peers_[id];
    if (neighbour) peer.segment = Segment::attach(contacts[id].shared_memory);
    if (peer.segment) {
      peer.writer.emplace(mailbox_in(*peer.segment, self));
      peer.packets.emplace(ring_in(*peer.segment, self));
      mapped_.push_back(AgentId{id});
    } else if (fabric_) {
      fabric_->send(AgentId{id}, {});
    } else {
      return AgentId{id};
    }
  }
  return await_greetings(greeters);
}

// A peer greets by a message, or by attaching itself to its mailbox here.
std::optional<AgentId> Network::await_greetings(const std::vector<AgentId>& greeters) {
  Nanoseconds waited = 0;
  for (const AgentId id : greeters) {
    Peer& peer = peers_[index_of(id)];
    while (!peer.greeted && !peer.maps_us) {
      peer.maps_us = mailbox_in(*segment_, id).attached != 0;
      if (peer.maps_us)
        senders_.push_back(id);
      else if ((waited += kMillisecond) > options_.membership.patience)
        return id;
      else
        std::this_thread::sleep_for(std::chrono::nanoseconds(kMillisecond));
    }
  }
  return std::nullopt;
}

void Network::disconnect() {
  if (fabric_) fabric_->disconnect();
}

std::optional<Registration> Network::enrol(std::span<std::byte> memory) {
  return fabric_ ? fabric_->enrol(memory) : Registration{memory};
}

std::optional<Registration> Network::enrol_source(std::span<const std::byte> memory) {
  if (std::optional<Registration> in_place = enrol({const_cast<std::byte*>(memory.data()), memory.size()}))
    return in_place;
  struct Copy {
    std::vector<std::byte> bytes;
    std::shared_ptr<void> handle;  // ends first
  };
  const auto copy = std::make_shared<Copy>(std::vector(memory.begin(), memory.end()));
  std::optional<Registration> registration = enrol(copy->bytes);
  if (registration) copy->handle = std::exchange(registration->handle, copy);
  return registration;
}

void Network::expect_traffic(bool expected) {
  if (fabric_) fabric_->expect_traffic(expected);
}

void Network::leave_fabric() {
  if (fabric_) fabric_->leave();
}

void Network::send(AgentId to, std::span<const Notice> notices) {
  Peer& peer = peers_[index_of(to)];
  if (!peer.writer) return fabric_->send(to, notices);
  peer.writer->put(notices);
  doorbell_of(*peer.segment).ring();
  if (std::ranges::any_of(notices, &Notice::is_about_a_pin)) doorbells_of(*peer.segment).pager.ring();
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

std::size_t Network::drain(AgentId to) {
  Peer& peer = peers_[index_of(to)];
  if (peer.packets && peer.packets->backlog() > 0 && peer.packets->drain()) doorbell_of(*peer.segment).ring();
  return backlog(to);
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

bool Network::poll_packets() {
  bool delivered = false;
  for (const AgentId sender : senders_) delivered |= poll_packets(sender);
  return delivered;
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
    drain(id);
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
