// A link over the member's own messages, which reach any host.
#pragma once

#include <deque>

#include "agent/team/collectives/link.h"
#include "agent/team/protocol.h"

namespace tileyard::collectives {

// The start of each message of the collectives.
struct alignas(16) MessageHead {
  enum class Kind : std::uint32_t { packet, credit, ring, closing };

  std::uint64_t team = 0;
  Kind kind = Kind::packet;
  std::uint32_t credit = 0;  // for packets that the sender of this has read
  Envelope envelope = {};
  std::uint64_t history = 0;  // of a closing

  Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }
};

// The peer sends only against credit, which bounds the packets that wait here. The member's thread owns it.
class MessageLink final : public Link {
 public:
  MessageLink(MemberPort& port, std::uint64_t team, int peer);

  std::optional<std::size_t> push(const Envelope& envelope, Bytes data, std::size_t granule,
                                  bool may_lend) override;
  bool lending() override { return false; }
  std::optional<Packet> peek() override;
  void pop() override;

  // A packet or a credit. A packet that `advance` reads is not copied.
  void arrive(const MessageHead& head, Bytes data, absl::FunctionRef<void()> advance);

 private:
  struct Kept {
    Envelope envelope;
    std::vector<std::byte> data;
  };

  MemberPort& port_;
  const std::uint64_t team_;
  const int peer_;
  const Index window_;
  Index credit_;
  Index owed_ = 0;
  std::deque<Kept> kept_;
  std::optional<Packet> arriving_;
};

}  // namespace tileyard::collectives
