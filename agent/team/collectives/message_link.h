// A link over the member's own messages, which reach any host.
#pragma once

#include <deque>

#include "agent/team/collectives/link.h"
#include "agent/team/protocol.h"

namespace tileyard::collectives {

// The start of each message of the collectives.
struct alignas(16) MessageHead {
  enum class Kind : std::uint32_t {
    packet,
    credit,
    loan,       // a ty_pointer to a message, which the receiver fetches
    repayment,  // it has fetched the oldest
    ring,       // a ty_pointer to the sender's ring
    closing
  };

  std::uint64_t team = 0;
  Kind kind = Kind::packet;
  std::uint32_t credit = 0;  // for packets that the sender of this has read
  Envelope envelope = {};
  std::uint64_t history = 0;  // of a closing

  Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }
};

// Large messages move by RMA. The peer sends packets only against credit, which bounds those that wait here.
// The member's thread owns it.
class MessageLink final : public Link {
 public:
  MessageLink(MemberPort& port, std::uint64_t team, int peer);

  std::optional<std::size_t> push(const Envelope& envelope, Bytes data, std::size_t granule,
                                  Lend lend) override;
  bool lending() override { return !loans_.empty(); }
  std::optional<Packet> peek(MutableBytes landing, std::size_t granule) override;
  void pop() override;

  // A packet that `advance` reads is not copied.
  void arrive(const MessageHead& head, Bytes data, absl::FunctionRef<void()> advance);
  // Once the job is stopping.
  void withdraw_loans() { loans_.clear(); }

 private:
  struct Kept {
    Envelope envelope;
    std::vector<std::byte> data;
    ty_pointer loan{};  // if it is one: what is still to be fetched
  };
  struct Fetch : ty_completion {
    MutableBytes into;
    bool landed = false;
  };

  bool send(MessageHead::Kind kind, const Envelope& envelope, Bytes body);
  bool try_lend(const Envelope& envelope, Bytes data, Lend lend);

  MemberPort& port_;
  const std::uint64_t team_;
  const int peer_;
  const Index window_;
  Index credit_;
  Index owed_ = 0;
  std::deque<std::shared_ptr<void>> loans_;
  std::deque<Kept> kept_;
  std::optional<Packet> arriving_;
  std::optional<Fetch> fetch_;
  std::vector<std::byte> staging_;
};

}  // namespace tileyard::collectives
