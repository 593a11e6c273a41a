#include "agent/team/channels.h"

namespace tileyard {
namespace {

constexpr std::size_t kAlignment = 16;
// A packet leaves when it has this much.
constexpr std::size_t kGatheredBytes = std::size_t{16} << 10;
// A part this long that ends a packet is not copied into the outbox first.
constexpr std::size_t kLongPart = 1024;

static_assert(sizeof(PacketHead) % kAlignment == 0 && kMaxPacketBytes % kAlignment == 0);

std::size_t aligned(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

void Channels::send(int to, Lane lane, std::span<const ty_bytes> parts, bool gather,
                    absl::FunctionRef<void()> between) {
  Peer& peer = peers_[to];
  std::vector<std::byte>& outbox = peer.outbox;
  sent_ += lane != Lane::census ? 1 : 0;
  std::size_t left = 0;
  for (const ty_bytes& part : parts) left += part.size;
  if (aligned(outbox.size()) + sizeof(Record) + left > kMaxPacketBytes) flush(to, {});

  std::span<const std::byte> part;
  do {
    outbox.resize(std::max(aligned(outbox.size()), sizeof(PacketHead)));
    std::size_t due = std::min(left, kMaxPacketBytes - outbox.size() - sizeof(Record));
    left -= due;
    const Record record{lane, static_cast<std::uint32_t>(due), left};
    outbox.insert(outbox.end(), bytes_of(record).begin(), bytes_of(record).end());
    while (due > 0) {
      for (; part.empty(); parts = parts.subspan(1))
        part = {static_cast<const std::byte*>(parts[0].data), static_cast<std::size_t>(parts[0].size)};
      const std::span<const std::byte> piece = part.first(std::min(due, part.size()));
      part = part.subspan(piece.size());
      due -= piece.size();
      if (due == 0 && piece.size() >= (gather ? kGatheredBytes : kLongPart))
        flush(to, piece);
      else
        outbox.insert(outbox.end(), piece.begin(), piece.end());
    }
    if (left > 0) {
      flush(to, {});
      between();
    }
  } while (left > 0);

  if (!gather || !peer.touched || outbox.size() >= kGatheredBytes) flush(to, {});
  if (gather && !std::exchange(peer.touched, true)) touched_.push_back(to);
}

void Channels::flush_touched() {
  for (const int to : touched_) {
    flush(to, {});
    peers_[to].touched = false;
  }
  touched_.clear();
}

void Channels::flush(int to, std::span<const std::byte> rest) {
  Peer& peer = peers_[to];
  if (peer.outbox.empty()) return;
  post_.send(to, {.kind = PacketHead::Kind::letters, .number = peer.packets_sent++}, peer.outbox, rest);
  peer.outbox.clear();
}

void Channels::accept(Packet packet) {
  Peer& peer = peers_[packet.from];
  if (const std::uint64_t number = packet.head.number; number != peer.packets_read) {
    peer.ahead.emplace(number, std::move(packet));
    return;
  }
  read(packet);
  while (!peer.ahead.empty() && peer.ahead.begin()->first == peer.packets_read)
    read(peer.ahead.extract(peer.ahead.begin()).mapped());
}

void Channels::read(const Packet& packet) {
  Peer& peer = peers_[packet.from];
  ++peer.packets_read;
  std::span<const std::byte> bytes = packet.bytes();
  while (const std::optional<Record> record = take_from<Record>(bytes)) {
    if (record->bytes > bytes.size())
      return post_.ground().fail(Reason::failed, concat("member ", packet.from, " sent a damaged packet"));
    Letter letter{packet.from, record->lane, bytes.first(record->bytes), packet.data};
    bytes = bytes.subspan(std::min(aligned(record->bytes), bytes.size()));
    if (record->left > 0 && !peer.partial) {
      if (!post_.check_waiting(std::max<std::size_t>(record->left, letter_bytes_ + record->left))) return;
      peer.partial = std::make_shared<std::vector<std::byte>>();
      peer.partial->reserve(record->bytes + record->left);
    }
    if (peer.partial) {
      peer.partial->insert(peer.partial->end(), letter.bytes.begin(), letter.bytes.end());
      if (record->left > 0) continue;
      letter.bytes = *peer.partial;
      letter.holder = std::exchange(peer.partial, nullptr);
    }
    letter_bytes_ += sizeof letter + letter.bytes.size();
    letters_.push_back(std::move(letter));
  }
  post_.check_waiting(letter_bytes_);
}

Letter Channels::take() {
  Letter letter = std::move(letters_.front());
  letters_.pop_front();
  letter_bytes_ -= sizeof letter + letter.bytes.size();
  taken_ += letter.lane != Lane::census ? 1 : 0;
  return letter;
}

}  // namespace tileyard
