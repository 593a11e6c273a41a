// Messages of any size between members, in order for each pair, gathered into packets or cut up to fit them.
#pragma once

#include "agent/team/post.h"

namespace tileyard {

enum class Lane : std::uint32_t { call, collective, census };  // NOLINT(performance-enum-size): on the wire

struct Letter {
  int from;
  Lane lane;
  std::span<const std::byte> bytes;  // aligned to 16
  std::shared_ptr<void> holder;
};

// It belongs to the member's thread.
class Channels {
 public:
  explicit Channels(TeamPost& post) : post_(post), peers_(post.ground().size) {}

  // Copies the parts. With `gather`, the message may stay here until `flush`, if it is not the first to that
  // member since the last one. `between` runs after each packet that a long message fills.
  void send(int to, Lane lane, std::span<const ty_bytes> parts, bool gather,
            absl::FunctionRef<void()> between);
  void flush() {
    if (!touched_.empty()) flush_touched();
  }

  // Takes packets of letters in any order.
  void accept(Packet packet);
  std::size_t waiting() const { return letters_.size(); }
  Letter take();

  // Apart from those of the census.
  std::uint64_t sent() const { return sent_; }
  std::uint64_t taken() const { return taken_; }

 private:
  // Comes before each part of a message, at a multiple of 16 in its packet.
  struct Record {
    Lane lane;
    std::uint32_t bytes;
    std::uint64_t left;  // in later packets
  };
  struct Peer {
    std::vector<std::byte> outbox;  // empty, or room for a head and then records
    bool touched = false;
    std::uint64_t packets_sent = 0;
    std::uint64_t packets_read = 0;
    absl::btree_map<std::uint64_t, Packet> ahead;
    std::shared_ptr<std::vector<std::byte>> partial;
  };

  void flush_touched();
  void flush(int to, std::span<const std::byte> rest);
  void read(const Packet& packet);

  TeamPost& post_;
  std::vector<Peer> peers_;
  std::vector<int> touched_;
  std::deque<Letter> letters_;  // TeamPost::check_waiting bounds them
  std::size_t letter_bytes_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t taken_ = 0;
};

}  // namespace tileyard
