#include "agent/fabric/packet_ring.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/check.h"

namespace tileyard {
namespace {

using Size = std::uint64_t;
// In place of a size: the next packet is at the ring's start.
constexpr Size kWrap = ~Size{0};

std::uint64_t room_for(Size size) { return (sizeof size + size + kCacheLine - 1) / kCacheLine * kCacheLine; }

}  // namespace

void PacketRing::take(absl::FunctionRef<void(std::span<const std::byte>)> receive) {
  const std::uint64_t end = put.load(std::memory_order_acquire);
  for (std::uint64_t next = taken.load(std::memory_order_relaxed); next < end;) {
    const std::uint64_t at = next % kBytes;
    Size size = 0;
    std::memcpy(&size, &bytes[at], sizeof size);
    check(size == kWrap || size <= kBytes - at - sizeof size, "a packet lies within its ring");
    if (size != kWrap) receive(std::span(bytes).subspan(at + sizeof size, size));
    next += size == kWrap ? kBytes - at : room_for(size);
    taken.store(next, std::memory_order_release);
  }
}

void PacketWriter::put(std::span<const std::byte> head, std::span<const std::byte> body) {
  const std::scoped_lock lock(lock_);
  if (backlog_.empty() && try_put(head, body)) return;
  std::vector<std::byte>& packet = backlog_.emplace_back(head.begin(), head.end());
  packet.insert(packet.end(), body.begin(), body.end());
  ++backlog_size_;
}

bool PacketWriter::drain() {
  const std::scoped_lock lock(lock_);
  const std::uint64_t before = put_;
  for (; !backlog_.empty() && try_put(backlog_.front(), {}); --backlog_size_) backlog_.pop_front();
  return put_ != before;
}

bool PacketWriter::try_put(std::span<const std::byte> head, std::span<const std::byte> body) {
  const Size size = head.size() + body.size();
  const std::uint64_t left = PacketRing::kBytes - put_ % PacketRing::kBytes;
  const std::uint64_t start = room_for(size) > left ? put_ + left : put_;
  const std::uint64_t end = start + room_for(size);
  if (end - known_taken_ > PacketRing::kBytes) known_taken_ = ring_.taken.load(std::memory_order_acquire);
  if (end - known_taken_ > PacketRing::kBytes) return false;
  if (start != put_) std::memcpy(&ring_.bytes[put_ % PacketRing::kBytes], &kWrap, sizeof kWrap);
  std::byte* const at = &ring_.bytes[start % PacketRing::kBytes];
  std::memcpy(at, &size, sizeof size);
  std::ranges::copy(body, std::ranges::copy(head, at + sizeof size).out);
  ring_.put.store(put_ = end, std::memory_order_release);
  return true;
}

}  // namespace tileyard
