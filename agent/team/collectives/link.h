// One team's packets between this member and one other: in order, with a bound on what is under way.
#pragma once

#include <optional>

#include "agent/team/collectives/call.h"

namespace tileyard::collectives {

struct Envelope {
  Intent intent;
  Index message_bytes = 0;  // of the whole message that the packet is a part of
};

struct Packet {
  const Envelope* envelope;
  Bytes data;
};

// A link takes a message of this size without the receiver's help, once it has read the earlier ones.
constexpr Index kBufferedBytes = Index{128} << 10;

// What a link may let the peer read where it lies. Private memory can be lent only during a blocking call,
// since an exception could otherwise free it under the fabric.
enum class Lend : std::uint8_t { nothing, global_memory, anything };

// One thread at a time. No call blocks.
class Link {
 public:
  virtual ~Link() = default;

  // Sends the start of `data`, cut at a multiple of `granule`, and returns how much; nothing if there is no
  // room. What it lends is in use for as long as `lending` is true.
  virtual std::optional<std::size_t> push(const Envelope& envelope, Bytes data, std::size_t granule,
                                          Lend lend) = 0;
  virtual bool lending() = 0;

  // The oldest packet, valid until `pop`. The link may put it straight into `landing`, which may be empty.
  virtual std::optional<Packet> peek(MutableBytes landing, std::size_t granule) = 0;
  virtual void pop() = 0;
};

}  // namespace tileyard::collectives
