#include "agent/team/global_memory.h"

#include <tileyard/team/atomic.h>

namespace tileyard {
namespace {

// Smaller allocations share chunks.
constexpr Index kLargeBytes = GlobalMemory::kChunkBytes / 16;
constexpr std::size_t kChunksForALook = 256;

Index room_for(Index bytes) {
  return (std::max<Index>(bytes, 1) + kTileAlignment - 1) / kTileAlignment * kTileAlignment;
}

template <class T>
bool apply_as(const Request& request, const ty_atomic& atomic, std::byte* place,
              std::vector<std::byte>& answers) {
  if (request.bytes != sizeof(T) || request.offset % sizeof(T) != 0) return false;
  T operand;
  T expected;
  std::memcpy(&operand, &atomic.operand, sizeof(T));
  std::memcpy(&expected, &atomic.expected, sizeof(T));
  const T before = detail::apply_atomic(*reinterpret_cast<T*>(place), atomic.op, operand, expected);
  if (request.kind == Request::Kind::fetch)
    answers.insert(answers.end(), bytes_of(before).begin(), bytes_of(before).end());
  return true;
}

// By ty_atomic_type.
constexpr std::array kAppliers = {apply_as<std::int32_t>, apply_as<std::uint32_t>, apply_as<float>,
                                  apply_as<std::int64_t>, apply_as<std::uint64_t>, apply_as<double>};

}  // namespace

std::optional<GlobalMemory::Region> GlobalMemory::allocate(Index bytes) {
  if (bytes < 0 || bytes > ground_.partition.budget()) return std::nullopt;
  const Index room = room_for(bytes);
  std::unique_lock lock(mutex_);
  std::optional<Index> offset = free_.take(room);
  if (!offset) {
    // Unused chunks are all too small, and other jobs may need their memory. Many chunks are looked over
    // seldom.
    if (chunks_.size() % (chunks_.size() / kChunksForALook + 1) == 0) free_unused_chunks();
    lock.unlock();  // committing memory takes long, and requests must not wait for it
    Index size = room < kLargeBytes ? kChunkBytes : room;
    std::byte* data = ground_.allocate(size);
    if (data == nullptr) data = take_chunk(size = room);
    if (data == nullptr) return std::nullopt;
    lock.lock();
    offset = data - ground_.network.base();
    chunks_.emplace(*offset, Chunk{size});
    if (size > room) free_.give(*offset + room, size - room, *offset + room, *offset + size);
  }
  std::prev(chunks_.upper_bound(*offset))->second.used += room;
  return regions_[*offset] = {*offset, bytes, true, true};
}

// The last resort.
std::byte* GlobalMemory::take_chunk(Index bytes) {
  {
    const std::scoped_lock lock(mutex_);
    free_unused_chunks();
  }
  return ground_.allocate(bytes);
}

void GlobalMemory::free_unused_chunks() {
  absl::erase_if(chunks_, [&](const auto& entry) {
    if (entry.second.used > 0) return false;
    free_.remove(entry.first);
    ground_.free(ground_.network.base() + entry.first, entry.second.bytes);
    return true;
  });
}

bool GlobalMemory::deallocate(Index offset) {
  const std::scoped_lock lock(mutex_);
  const auto found = regions_.find(offset);
  if (found == regions_.end() || !found->second.allocated) return false;
  const Index room = room_for(found->second.bytes);
  regions_.erase(found);
  auto& [begin, chunk] = *std::prev(chunks_.upper_bound(offset));
  chunk.used -= room;
  free_.give(offset, room, begin, begin + chunk.bytes);
  return true;
}

GlobalMemory::Region GlobalMemory::add_tile(const std::byte* data, Index bytes, bool writable) {
  const std::scoped_lock lock(mutex_);
  const Index offset = data - ground_.network.base();
  Region& region = regions_[offset];
  return region = {offset, bytes, writable || region.writable, false};
}

const GlobalMemory::Region* GlobalMemory::region_round(std::uint64_t offset, std::uint64_t bytes) const {
  const auto after = regions_.upper_bound(static_cast<Index>(offset));
  if (after == regions_.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  const std::uint64_t at = offset - region.offset;
  const auto size = static_cast<std::uint64_t>(region.bytes);
  return at <= size && bytes <= size - at ? &region : nullptr;
}

std::optional<GlobalMemory::Region> GlobalMemory::find(const void* data, Index bytes) const {
  const std::scoped_lock lock(mutex_);
  const Region* region = region_round(
      reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(ground_.network.base()),
      bytes);
  return region != nullptr ? std::optional(*region) : std::nullopt;
}

ty_pointer GlobalMemory::pointer_to(const Region& region) const {
  const std::byte* data = ground_.network.base() + region.offset;
  const RemoteAddress remote = ground_.partition.registration_of(data).remote_address_of(data);
  return {0, static_cast<std::uint64_t>(region.offset), region.bytes, 0, remote.address, remote.key};
}

bool GlobalMemory::serve(std::span<const std::byte> requests, std::vector<std::byte>& answers) {
  const std::scoped_lock lock(mutex_);
  while (!requests.empty()) {
    const std::optional<Request> request = take_from<Request>(requests);
    const Region* region = request ? region_round(request->offset, request->bytes) : nullptr;
    if (region == nullptr) return false;
    std::byte* const place = ground_.network.base() + request->offset;
    if (request->kind == Request::Kind::put) {
      if (!region->writable || requests.size() < request->bytes) return false;
      std::memcpy(place, requests.data(), request->bytes);
      requests = requests.subspan(request->bytes);
    } else if (request->kind == Request::Kind::get) {
      if (answers.size() + request->bytes > kMaxPacketBytes) return false;
      answers.insert(answers.end(), place, place + request->bytes);
    } else {
      const std::optional<ty_atomic> atomic = take_from<ty_atomic>(requests);
      if (!atomic || static_cast<std::uint32_t>(atomic->type) >= kAppliers.size() ||
          (!region->writable && atomic->op != TY_ATOMIC_LOAD) ||
          !kAppliers[atomic->type](*request, *atomic, place, answers))
        return false;
    }
  }
  return answers.size() <= kMaxPacketBytes - sizeof(PacketHead);
}

void GlobalMemory::clear() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [offset, chunk] : chunks_) ground_.free(ground_.network.base() + offset, chunk.bytes);
  chunks_.clear();
  regions_.clear();
  free_ = {};
}

}  // namespace tileyard
