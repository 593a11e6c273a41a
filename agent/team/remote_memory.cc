#include "agent/team/remote_memory.h"

#include <tileyard/team/pointer.h>

namespace tileyard {

bool RemoteMemory::check_pointer(const ty_pointer& pointer, Index bytes) {
  if (detail::reaches(member_, pointer, bytes, 1)) return transport_.going();
  transport_.fail(Reason::invalid_input,
                  detail::bad_pointer(member_, pointer.owner, pointer.at, pointer.bytes, bytes, 1).what());
  return false;
}

const Directory::Entry* RemoteMemory::tiles_of(int peer) {
  const ty_pointer list = teammates_.tile_list(peer);
  if (const std::byte* here = member_.mapped(list)) return reinterpret_cast<const Directory::Entry*>(here);
  std::vector<Directory::Entry>& tiles = tile_lists_[peer];
  if (!tiles.empty()) return tiles.data();
  tiles.resize(directory_.entries(peer));
  const ty_piece piece{tiles.data(), list, std::ssize(std::as_bytes(std::span(tiles)))};
  fetched_.clear();
  OneSided::Operation& operation = one_sided_.begin(nullptr, fetched_);
  add_piece(operation, false, piece, nullptr);
  one_sided_.end(operation);
  return waits_.quietly_until([&] { return !fetched_.empty(); }) ? tiles.data() : nullptr;
}

bool RemoteMemory::tile(const ty_array* array, bool written, Index i, Index j, int holder,
                        ty_pointer& pointer) try {
  if (!transport_.going()) return false;
  const Directory::Place place = directory_.place_of(array, written, i, j, holder);
  const Directory::Entry* tiles = tiles_of(holder);
  if (tiles == nullptr) return false;
  const Directory::Entry& entry = tiles[place.entry];
  pointer = {member_.first_owner + holder, entry.offset, place.bytes, 0, entry.address, entry.key};
  return true;
} catch (const Error& error) {
  transport_.fail(error.reason(), error.what());
  return false;
}

bool RemoteMemory::make_room(int to) {
  return !one_sided_.crowded(to) || waits_.quietly_until([&] { return !one_sided_.crowded(to); });
}

bool RemoteMemory::add_piece(OneSided::Operation& operation, bool put, const ty_piece& piece,
                             std::int32_t* lent) {
  if (!check_pointer(piece.there, piece.bytes)) return false;
  const std::span here(static_cast<std::byte*>(piece.here), piece.bytes);
  if (here.empty()) return true;
  if (std::byte* there = member_.mapped(piece.there)) {
    std::memmove(put ? there : here.data(), put ? here.data() : there, here.size());
    return true;
  }
  const int to = rank_of(piece.there);
  if (!make_room(to)) return false;
  if (piece.bytes <= OneSided::kLargestRequest) {
    const Request request{put ? Request::Kind::put : Request::Kind::get,
                          static_cast<std::uint32_t>(piece.bytes), piece.there.offset + piece.there.at};
    one_sided_.request(operation, to, request, here.first(put ? here.size() : 0),
                       put ? nullptr : here.data());
    return true;
  }
  one_sided_.keep_awake(to);
  const std::optional<bool> is_private = one_sided_.transfer(operation, put, to, here, piece.there);
  if (!is_private) {
    transport_.fail(Reason::out_of_memory, kCannotRegister);
    return false;
  }
  if (!*is_private && lent != nullptr) *lent = 1;
  return true;
}

bool RemoteMemory::copy(bool put, std::span<const ty_piece> pieces, ty_completion* done, std::int32_t* lent) {
  if (lent != nullptr) *lent = 0;
  const Index begun = one_sided_.private_transfers_begun();
  OneSided::Operation& operation = one_sided_.begin(done, callbacks_.of_plugin());
  const bool added = std::ranges::all_of(
      pieces, [&](const ty_piece& piece) { return add_piece(operation, put, piece, lent); });
  one_sided_.end(operation);
  if (!added || one_sided_.private_transfers_begun() == begun) return transport_.going();
  // An exception could otherwise free the buffer under the fabric.
  return waits_.quietly_until([&] { return one_sided_.private_transfers() == 0; });
}

void RemoteMemory::transfer(bool put, std::span<std::byte> here, const ty_pointer& there,
                            ty_completion* done) {
  OneSided::Operation& operation = one_sided_.begin(done, callbacks_.of_protocol());
  if (check_pointer(there, std::ssize(here)) && !here.empty() &&
      !one_sided_.transfer(operation, put, rank_of(there), here, there))
    transport_.fail(Reason::out_of_memory, kCannotRegister);
  one_sided_.end(operation);
}

bool RemoteMemory::atomic(const ty_pointer& place, const ty_atomic& atomic, void* before,
                          ty_completion* done) {
  const std::uint32_t bytes = atomic.type < TY_ATOMIC_I64 ? 4 : 8;
  OneSided::Operation& operation = one_sided_.begin(done, callbacks_.of_plugin());
  if (check_pointer(place, bytes) && make_room(rank_of(place))) {
    const Request::Kind kind = before != nullptr ? Request::Kind::fetch : Request::Kind::update;
    one_sided_.request(operation, rank_of(place), {kind, bytes, place.offset + place.at}, bytes_of(atomic),
                       before);
  }
  one_sided_.end(operation);
  return transport_.going();
}

}  // namespace tileyard
