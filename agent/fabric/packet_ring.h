// A ring of packets from one agent to another on the same host, in the receiver's shared memory.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <atomic>
#include <deque>
#include <span>
#include <vector>

#include "agent/pool/spin_lock.h"

namespace tileyard {

// Zeroed memory is an empty ring. A packet follows its size, starts a cache line, and does not wrap round.
struct PacketRing {
  static constexpr std::uint64_t kBytes = std::uint64_t{256} << 10;

  alignas(kCacheLine) std::atomic<std::uint64_t> put;  // bytes, ever
  alignas(kCacheLine) std::atomic<std::uint64_t> taken;
  alignas(kCacheLine) std::array<std::byte, kBytes> bytes;

  bool has_packets() const {
    return put.load(std::memory_order_relaxed) != taken.load(std::memory_order_relaxed);
  }
  // One thread at a time. Hands over the packets that are there now.
  void take(absl::FunctionRef<void(std::span<const std::byte>)> receive);
};

// The sending end. Any thread may call.
class PacketWriter {
 public:
  explicit PacketWriter(PacketRing& ring) : ring_(ring) {}

  // What does not fit waits here, oldest first, for `drain`. The caller bounds it.
  void put(std::span<const std::byte> head, std::span<const std::byte> body);
  // True if anything went in.
  bool drain();
  std::size_t backlog() const { return backlog_size_.load(std::memory_order_relaxed); }

 private:
  bool try_put(std::span<const std::byte> head, std::span<const std::byte> body);

  PacketRing& ring_;
  SpinLock lock_;
  std::uint64_t put_ = 0;
  std::uint64_t known_taken_ = 0;
  std::deque<std::vector<std::byte>> backlog_;
  std::atomic<std::size_t> backlog_size_{0};
};

}  // namespace tileyard
