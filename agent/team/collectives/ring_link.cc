#include "agent/team/collectives/ring_link.h"

#include <atomic>
#include <cstring>

namespace tileyard::collectives {
namespace {

constexpr std::size_t kSlots = 64;
constexpr std::size_t kInlineBytes = 208;
constexpr std::size_t kCellBytes = std::size_t{16} << 10;
// Below this, a second copy costs less than waiting for the reader.
constexpr std::size_t kSmallestRingLoan = std::size_t{32} << 10;
constexpr std::size_t kLargestLoan = std::size_t{1} << 30;

}  // namespace

struct alignas(64) RingLink::Slot {
  std::atomic<std::uint32_t> mark;  // one more than its position in the stream
  std::uint32_t bytes;
  Envelope envelope;
  union {
    alignas(TY_MAX_OPERAND_ALIGNMENT) std::array<std::byte, kInlineBytes> data;
    std::uint64_t offset;  // of more bytes than that, in the writer's memory
  };
};

struct RingLink::Ring {
  std::atomic<std::uint64_t> taken;
  std::array<std::byte, 120> gap;  // the processor fetches cache lines in pairs
  std::array<Slot, kSlots> slots;
  std::array<std::array<std::byte, kCellBytes>, kCells> cells;

  static_assert(kCells * (kCellBytes - TY_MAX_OPERAND_BYTES) >= kBufferedBytes);
};

void RingLink::open() {
  opened_ = true;
  allocation_ = port_.allocate(sizeof(Ring));
  if (allocation_.owner == 0) return;
  out_ = reinterpret_cast<Ring*>(port_.mapped(allocation_));
  out_->taken.store(0, std::memory_order_relaxed);
  for (Slot& slot : out_->slots) slot.mark.store(0, std::memory_order_relaxed);
  port_.send(peer_, MessageHead{team_, MessageHead::Kind::ring}.bytes(),
             std::as_bytes(std::span(&allocation_, 1)));
}

void RingLink::attach(const ty_pointer& ring) { in_ = reinterpret_cast<Ring*>(port_.mapped(ring)); }

// The count's cache line is the reader's, so it is fetched only when what is known does not suffice.
bool RingLink::taken(std::uint64_t packets) {
  return known_taken_ >= packets || (known_taken_ = out_->taken.load(std::memory_order_acquire)) >= packets;
}

std::optional<std::size_t> RingLink::push(const Envelope& envelope, Bytes data, std::size_t granule,
                                          Lend lend) {
  if (!opened_) open();
  if (out_ == nullptr) return messages_.push(envelope, data, granule, Lend::nothing);
  if (put_ >= kSlots && !taken(put_ - kSlots + 1)) return std::nullopt;
  Slot& slot = out_->slots[put_ % kSlots];
  const auto cut = [&](std::size_t most) {
    return data.size() <= most ? data : data.first(most / granule * granule);
  };
  const bool starts = std::ssize(data) == envelope.message_bytes || data.size() >= kLargestLoan;
  const ty_pointer loan = lend != Lend::nothing && starts && data.size() >= kSmallestRingLoan
                              ? port_.pointer_to(data.data())
                              : ty_pointer{};
  if (data.size() <= kInlineBytes) {
    if (!data.empty()) std::memcpy(slot.data.data(), data.data(), data.size());
  } else if (loan.owner != 0 && std::ssize(data) <= loan.bytes - loan.at) {
    data = cut(kLargestLoan);
    slot.offset = loan.offset + loan.at;
    lent_until_ = put_ + 1;
  } else {
    const std::size_t cell = cells_used_ % kCells;
    if (!taken(cell_busy_until_[cell])) return std::nullopt;
    data = cut(kCellBytes);
    std::memcpy(out_->cells[cell].data(), data.data(), data.size());
    slot.offset = allocation_.offset + (out_->cells[cell].data() - reinterpret_cast<std::byte*>(out_));
    cell_busy_until_[cell] = put_ + 1;
    ++cells_used_;
  }
  slot.bytes = static_cast<std::uint32_t>(data.size());
  slot.envelope = envelope;
  slot.mark.store(static_cast<std::uint32_t>(++put_), std::memory_order_release);
  port_.wake(peer_);
  return data.size();
}

std::optional<Packet> RingLink::peek(MutableBytes landing, std::size_t granule) {
  if (in_ == nullptr) return messages_.peek(landing, granule);
  const Slot& slot = in_->slots[read_ % kSlots];
  if (slot.mark.load(std::memory_order_acquire) != static_cast<std::uint32_t>(read_ + 1)) return std::nullopt;
  const auto* memory = reinterpret_cast<const std::byte*>(port_.bases[peer_]);
  return Packet{&slot.envelope,
                {slot.bytes <= kInlineBytes ? slot.data.data() : memory + slot.offset, slot.bytes}};
}

void RingLink::pop() {
  if (in_ == nullptr) return messages_.pop();
  in_->taken.store(++read_, std::memory_order_release);
  port_.wake(peer_);
}

}  // namespace tileyard::collectives
