#include "agent/team/one_sided.h"

namespace tileyard {

OneSided::Operation& OneSided::begin(ty_completion* done, std::vector<ty_completion*>& queue) {
  ++operations_under_way_;
  return operations_.take() = {done, &queue, 1};
}

void OneSided::count_down(Operation& operation) {
  if (--operation.pending > 0) return;
  --operations_under_way_;
  operation.queue->push_back(operation.done);
  operations_.give_back(operation);
}

void OneSided::request(Operation& operation, int to, const Request& request,
                       std::span<const std::byte> payload, void* into) {
  Peer& peer = peers_[to];
  const std::size_t answer = into != nullptr ? request.bytes : 0;
  if (peer.open &&
      std::max(peer.outbox.size() + sizeof request + payload.size(),
               sizeof(PacketHead) + batches_[*peer.open].answer_bytes + answer) > kMaxPacketBytes)
    flush(to);
  if (!peer.open) {
    if (spare_batches_.empty()) {
      spare_batches_.push_back(batches_.size());
      batches_.emplace_back();
    }
    peer.open = spare_batches_.back();
    spare_batches_.pop_back();
    batches_[*peer.open].to = to;
    peer.outbox.resize(sizeof(PacketHead));
  }
  Batch& batch = batches_[*peer.open];
  batch.awaited.push_back({&operation, into, answer});
  batch.answer_bytes += answer;
  ++operation.pending;
  peer.outbox.insert(peer.outbox.end(), bytes_of(request).begin(), bytes_of(request).end());
  peer.outbox.insert(peer.outbox.end(), payload.begin(), payload.end());
  if (peer.batches == 0) return flush(to);
  if (!std::exchange(peer.listed, true)) gathering_.push_back(to);
}

void OneSided::flush_gathered() {
  for (const int to : gathering_) {
    flush(to);
    peers_[to].listed = false;
  }
  gathering_.clear();
}

void OneSided::flush(int to) {
  Peer& peer = peers_[to];
  if (!peer.open) return;
  ++peer.batches;
  post_.send(to, {.kind = PacketHead::Kind::requests, .number = *std::exchange(peer.open, std::nullopt)},
             peer.outbox, {});
}

void OneSided::answered(const Packet& packet) {
  const std::size_t number = packet.head.number;
  if (number >= batches_.size() || batches_[number].to != packet.from || peers_[packet.from].open == number ||
      batches_[number].answer_bytes != packet.size)
    return post_.ground().fail(Reason::failed, concat("member ", packet.from, " answered no request"));
  Batch& batch = batches_[number];
  const std::byte* next = packet.data.get();
  for (const Awaited& awaited : batch.awaited) {
    if (awaited.bytes > 0) std::memcpy(awaited.into, next, awaited.bytes);
    next += awaited.bytes;
    count_down(*awaited.operation);
  }
  --peers_[std::exchange(batch.to, -1)].batches;
  batch.awaited.clear();
  batch.answer_bytes = 0;
  spare_batches_.push_back(number);
}

std::optional<bool> OneSided::transfer(Operation& operation, bool put, int to, std::span<std::byte> here,
                                       const ty_pointer& there) {
  const TeamGround& ground = post_.ground();
  const bool is_private = !post_.memory().find(here.data(), std::ssize(here));
  std::optional<Registration> own;
  if (is_private) {
    own = put ? ground.network.enrol_source(here) : ground.network.enrol(here);
    if (!own) return std::nullopt;
    here = own->memory;
  }
  Transfer& record = transfer_records_.take() = {&operation, std::move(own)};
  ++operation.pending;
  ++transfers_;
  if (is_private) {
    ++private_transfers_;
    ++private_transfers_begun_;
  }
  post_.fabric_bytes += std::ssize(here);
  ground.network.fabric().start_at_once(
      {put,
       AgentId{to},
       {there.address + there.at, there.key},
       here,
       is_private ? &*record.own : &ground.partition.registration_of(here.data()),
       [post = &post_, &record] { post->land(&record); }});
  return is_private;
}

void OneSided::keep_awake(int to) {
  constexpr Nanoseconds kBetweenWakes = 750 * kMicrosecond;
  const Nanoseconds time = now();
  if (time - peers_[to].woken_at < kBetweenWakes) return;
  peers_[to].woken_at = time;
  post_.send(to, PacketHead::Kind::wake, 0, {});
}

void OneSided::landed(void* token) {
  Transfer& record = *static_cast<Transfer*>(token);
  --transfers_;
  private_transfers_ -= record.own ? 1 : 0;
  record.own.reset();
  count_down(*record.operation);
  transfer_records_.give_back(record);
}

void OneSided::abandon() {
  for (Batch& batch : batches_) {
    for (const Awaited& awaited : std::exchange(batch.awaited, {})) count_down(*awaited.operation);
  }
}

}  // namespace tileyard
