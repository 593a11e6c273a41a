// A link between two members on one host: each writes packets into a ring in its own global memory.
#pragma once

#include <array>

#include "agent/team/collectives/message_link.h"

namespace tileyard::collectives {

// A small packet lies in its slot, and arrives with one cache miss. A larger one goes through a cell, so that
// both members copy at once, unless it lies in global memory already. If the budget has no room for a ring,
// that direction uses `messages`. The member's thread owns it.
class RingLink final : public Link {
 public:
  RingLink(MemberPort& port, std::uint64_t team, int peer, MessageLink& messages)
      : port_(port), team_(team), peer_(peer), messages_(messages) {}

  std::optional<std::size_t> push(const Envelope& envelope, Bytes data, std::size_t granule,
                                  Lend lend) override;
  bool lending() override { return !taken(lent_until_); }
  std::optional<Packet> peek(MutableBytes landing, std::size_t granule) override;
  void pop() override;

  // Where the peer's ring is.
  void attach(const ty_pointer& ring);
  // Whether the peer has read everything. Only then may `free` be called, and after it nothing else.
  bool drained() { return taken(put_); }
  void free() {
    if (out_ != nullptr) port_.deallocate(allocation_);
  }

 private:
  static constexpr std::size_t kCells = 16;
  struct Slot;
  struct Ring;

  void open();
  bool taken(std::uint64_t packets);

  MemberPort& port_;
  const std::uint64_t team_;
  const int peer_;
  MessageLink& messages_;

  bool opened_ = false;
  ty_pointer allocation_{};
  Ring* out_ = nullptr;
  std::uint64_t put_ = 0, known_taken_ = 0, lent_until_ = 0;
  std::uint64_t cells_used_ = 0;
  std::array<std::uint64_t, kCells> cell_busy_until_{};

  Ring* in_ = nullptr;
  std::uint64_t read_ = 0;
};

}  // namespace tileyard::collectives
