// A message as it crosses the fabric: notices, or one packet.
#pragma once

#include <optional>

#include "agent/fabric/fabric.h"

namespace tileyard {

struct Message {
  static constexpr std::size_t kMaxNotices = 168;

  ClusterSecret secret;
  std::int32_t from;
  std::int32_t packet;  // or 0
  std::array<std::byte, kMaxPacketBytes> payload;

  Notice* notices() { return reinterpret_cast<Notice*>(payload.data()); }

  // Fills in the head, and gives the bytes to send.
  std::span<std::byte> seal(const Fabric::Membership& sender, bool is_packet, std::size_t payload_bytes) {
    secret = sender.secret;
    from = index_of(sender.self);
    packet = is_packet ? 1 : 0;
    return std::as_writable_bytes(std::span(this, 1)).first(offsetof(Message, payload) + payload_bytes);
  }

  // The payload of a message of `bytes`, unless it is malformed or from a stranger.
  std::optional<std::span<const std::byte>> open(const Fabric::Membership& receiver,
                                                 std::size_t bytes) const {
    if (bytes < offsetof(Message, payload) || bytes > sizeof *this) return std::nullopt;
    bytes -= offsetof(Message, payload);
    std::byte difference{};  // in a time that tells nothing of the secret
    for (std::size_t i = 0; i < secret.size(); ++i) difference |= secret[i] ^ receiver.secret[i];
    if (difference != std::byte{} || from < 0 || from >= receiver.agents ||
        (packet == 0 && bytes % sizeof(Notice) != 0))
      return std::nullopt;
    return std::span(payload).first(bytes);
  }
};
static_assert(offsetof(Message, payload) % alignof(Notice) == 0 && sizeof(Message) % alignof(Notice) == 0);

}  // namespace tileyard
