// The half of a member that its program asks for things: memory, copies, atomic operations and messages.
#include <tileyard/team/pointer.h>

#include "agent/team/member.h"
#include "agent/team/step.h"

namespace tileyard {
namespace {

// A caller waits while this many of its packets have not left.
constexpr std::size_t kMaxBacklog = 16;

constexpr const char* kCannotRegister = "the fabric will register no more memory: raise ulimit -l";

static_assert(sizeof(Directory::Entry) == kStepBytesForATile && 2 * GlobalMemory::kChunkBytes <= kStepBytes);

}  // namespace

ty_pointer TeamMember::allocate(Index bytes) {
  const std::optional<GlobalMemory::Region> region = post_.memory().allocate(bytes);
  return region ? owned(post_.memory().pointer_to(*region)) : ty_pointer{};
}

// Subtasks may call it too, so only a bad pointer goes through the checks that halt a stopping member.
bool TeamMember::deallocate(const ty_pointer& pointer) {
  if (pointer.owner == first_owner + rank && pointer.at == 0 &&
      post_.memory().deallocate(static_cast<Index>(pointer.offset)))
    return true;
  if (!check_pointer(pointer, 0)) return false;
  fail(Reason::invalid_input,
       concat("member ", rank, " can deallocate only what it has allocated, by its start, and only once"));
  return false;
}

ty_pointer TeamMember::pointer_to(const void* data) {
  const std::optional<GlobalMemory::Region> region = post_.memory().find(data, 0);
  if (!region) return {};
  ty_pointer pointer = owned(post_.memory().pointer_to(*region));
  pointer.at = static_cast<const std::byte*>(data) - ground_.network.base() - region->offset;
  return pointer;
}

std::shared_ptr<void> TeamMember::expose(std::span<std::byte> memory, ty_pointer& pointer) {
  std::optional<Registration> registration = ground_.network.fabric().enrol(memory);
  if (!registration) return fail(Reason::out_of_memory, kCannotRegister), nullptr;
  pointer = owned({0, 0, std::ssize(memory), 0, registration->remote.address, registration->remote.key});
  ++exposures_;
  // If the job is stopping, a peer may still be in the middle of a transfer.
  return {this, [handle = std::move(registration->handle)](TeamMember* member) mutable {
            member->going();
            handle.reset();
            --member->exposures_;
          }};
}

bool TeamMember::check_pointer(const ty_pointer& pointer, Index bytes) {
  if (detail::reaches(*this, pointer, bytes, 1)) return going();
  fail(Reason::invalid_input,
       detail::bad_pointer(*this, pointer.owner, pointer.at, pointer.bytes, bytes, 1).what());
  return false;
}

const Directory::Entry* TeamMember::tiles_of(int peer) {
  if (const Desk* desk = desk_of(peer)) return reinterpret_cast<const Directory::Entry*>(desk + 1);
  std::vector<Directory::Entry>& tiles = peers_[peer].tiles;
  if (!tiles.empty()) return tiles.data();
  tiles.resize(directory_.entries(peer));
  ty_piece piece{tiles.data(), peers_[peer].desk, std::ssize(std::as_bytes(std::span(tiles)))};
  piece.there.at = sizeof(Desk);
  fetched_.clear();
  OneSided::Operation& operation = one_sided_.begin(nullptr, fetched_);
  add_piece(operation, false, piece, nullptr);
  one_sided_.end(operation);
  return wait([&] { return !fetched_.empty(); }, Depth::transport) ? tiles.data() : nullptr;
}

bool TeamMember::tile(const ty_array* array, bool written, Index i, Index j, int holder,
                      ty_pointer& pointer) try {
  if (!going()) return false;
  const Directory::Place place = directory_.place_of(array, written, i, j, holder);
  const Directory::Entry* tiles = tiles_of(holder);
  if (tiles == nullptr) return false;
  const Directory::Entry& entry = tiles[place.entry];
  pointer = {first_owner + holder, entry.offset, place.bytes, 0, entry.address, entry.key};
  return true;
} catch (const Error& error) {
  return fail(error.reason(), error.what()), false;
}

bool TeamMember::make_room(int to) {
  return !one_sided_.crowded(to) || wait([&] { return !one_sided_.crowded(to); }, Depth::transport);
}

bool TeamMember::add_piece(OneSided::Operation& operation, bool put, const ty_piece& piece,
                           std::int32_t* lent) {
  if (!check_pointer(piece.there, piece.bytes)) return false;
  const std::span here(static_cast<std::byte*>(piece.here), piece.bytes);
  if (here.empty()) return true;
  if (std::byte* there = mapped(piece.there))
    return std::memmove(put ? there : here.data(), put ? here.data() : there, here.size()), true;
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
  if (!is_private) return fail(Reason::out_of_memory, kCannotRegister), false;
  if (!*is_private && lent != nullptr) *lent = 1;
  return true;
}

bool TeamMember::copy(bool put, std::span<const ty_piece> pieces, ty_completion* done, std::int32_t* lent) {
  if (lent != nullptr) *lent = 0;
  const Index begun = one_sided_.private_transfers_begun();
  OneSided::Operation& operation = one_sided_.begin(done, due_);
  const bool added = std::ranges::all_of(
      pieces, [&](const ty_piece& piece) { return add_piece(operation, put, piece, lent); });
  one_sided_.end(operation);
  if (!added || one_sided_.private_transfers_begun() == begun) return going();
  // An exception could otherwise free the buffer under the fabric.
  return wait([&] { return one_sided_.private_transfers() == 0; }, Depth::transport);
}

void TeamMember::transfer(bool put, std::span<std::byte> here, const ty_pointer& there, ty_completion* done) {
  OneSided::Operation& operation = one_sided_.begin(done, transferred_);
  if (check_pointer(there, std::ssize(here)) && !here.empty() &&
      !one_sided_.transfer(operation, put, rank_of(there), here, there))
    fail(Reason::out_of_memory, kCannotRegister);
  one_sided_.end(operation);
}

bool TeamMember::atomic(const ty_pointer& place, const ty_atomic& atomic, void* before, ty_completion* done) {
  const std::uint32_t bytes = atomic.type < TY_ATOMIC_I64 ? 4 : 8;
  OneSided::Operation& operation = one_sided_.begin(done, due_);
  if (check_pointer(place, bytes) && make_room(rank_of(place))) {
    const Request::Kind kind = before != nullptr ? Request::Kind::fetch : Request::Kind::update;
    one_sided_.request(operation, rank_of(place), {kind, bytes, place.offset + place.at}, bytes_of(atomic),
                       before);
  }
  one_sided_.end(operation);
  return going();
}

bool TeamMember::call(int to, std::span<const ty_bytes> parts) {
  if (to < 0 || to >= size)
    fail(Reason::invalid_input, concat("member ", rank, " named member ", to, " of a team of ", size));
  const auto await_room = [&] {
    const auto room = [&] { return to == rank || ground_.network.backlog(AgentId{to}) < kMaxBacklog; };
    if (room()) return;
    awaits_room_ = true;
    wait(room, Depth::transport);
    awaits_room_ = false;
  };
  if (going()) channels_.send(to, Lane::call, parts, true, await_room), await_room();
  return going();
}

bool TeamMember::send(int to, std::span<const std::byte> head, std::span<const std::byte> body) {
  const std::array<ty_bytes, 2> parts{{{head.data(), std::ssize(head)}, {body.data(), std::ssize(body)}}};
  if (!going()) return false;
  channels_.send(to, Lane::collective, parts, false, [] {});
  return true;
}

}  // namespace tileyard
