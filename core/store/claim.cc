// Claims, and the store's side of them.
#include "core/store/claim.h"

#include "core/byte_count.h"
#include "core/store/tile_store.h"

namespace tileyard {

bool Claim::ask(Wish wish, StoreAnswer answer) {
  const std::scoped_lock lock(store_.mutex_);
  asked_ = true;
  if (store_.can_grant(wish)) {
    if (store_.grant(*this, std::move(wish), answer)) return true;
  } else if (wish.patient) {
    store_.parked_.push_back({this, std::move(wish), std::move(answer)});
  } else {
    const auto size = [](Index bytes) {
      return format_bytes(static_cast<double>(std::max<Index>(bytes, 0)));
    };
    const StoreFault fault{
        StoreFault::Kind::no_room,
        concat("a step needs ", size(TileStore::bytes_for(wish)), " of arrays in memory at once on agent ",
               index_of(store_.self_), ", which has ", size(store_.budget_ - store_.fixed_), " free of its ",
               size(store_.budget_), ": start the cluster with more --memory or --agents")};
    answer(&fault);
  }
  store_.advance();
  return false;
}

// The last share in a set must not go under the lock.
void Claim::close() {
  TileSets sets;
  const std::scoped_lock lock(store_.mutex_);
  store_.parked_.remove_if([&](TileStore::Parked& parked) {
    if (parked.claim == this) sets.swap(parked.wish.held);
    return parked.claim == this;
  });
  store_.close(*this);
  asked_ = false;
  if (sets.empty()) sets.swap(held_);
}

Index Claim::set_pins(Index bytes) {
  const std::scoped_lock lock(store_.mutex_);
  const Index before = pins_;
  store_.account(*this, [&] { pins_ = bytes; });
  return before;
}

bool Claim::widen_pins(Index bytes) {
  const std::scoped_lock lock(store_.mutex_);
  if (store_.fixed_ + bytes > store_.budget_) return false;
  store_.account(*this, [&] { pins_ += bytes; });
  return true;
}

bool Claim::widen_room(Index bytes) {
  const std::scoped_lock lock(store_.mutex_);
  const Index more = std::max<Index>(bytes - unused(), 0);
  if (store_.fixed_ + more > store_.budget_) return false;
  store_.account(*this, [&] { room_ = std::max(room_, taken_) + more; });
  return true;
}

bool Claim::await_room(StoreAnswer answer) {
  const std::scoped_lock lock(store_.mutex_);
  if (store_.await_room(std::make_shared<Wait>(this), answer)) return true;
  store_.advance();
  return false;
}

std::byte* Claim::allocate(Index bytes) {
  std::unique_lock lock(store_.mutex_);
  if (!store_.take_room(*this, bytes)) return nullptr;
  const Index coming = store_.reserved_;
  lock.unlock();
  std::byte* data = store_.port_.allocate(bytes, coming);
  if (data != nullptr) return data;
  lock.lock();
  store_.give_room_back(*this, bytes);
  return nullptr;
}

void Claim::free(std::byte* data, Index bytes) {
  store_.port_.free(data, bytes);
  const std::scoped_lock lock(store_.mutex_);
  store_.give_room_back(*this, bytes);
}

bool TileStore::take_room(Claim& claim, Index bytes) {
  const Index beyond = bytes - claim.unused();
  if (beyond > 0 && (fixed_ + beyond > budget_ || lack() + beyond > 0)) return false;
  account(claim, [&] { claim.taken_ += bytes; });
  totals_.used += bytes;
  return true;
}

void TileStore::give_room_back(Claim& claim, Index bytes) {
  const bool was_beyond = claim.taken_ > claim.room_;
  account(claim, [&] { claim.taken_ -= bytes; });
  totals_.used -= bytes;
  if (was_beyond) advance();
}

Index TileStore::bytes_for(const Claim::Wish& wish) {
  Index bytes = wish.room + wish.pins;
  for (const std::shared_ptr<TileSet>& set : wish.held) bytes += set->holds_ == 0 ? set->bytes_ : 0;
  return bytes;
}

// With nothing else claimed, waiting would be of no use.
bool TileStore::can_grant(const Claim::Wish& wish) const {
  return fixed_ + bytes_for(wish) <= budget_ || fixed_ == 0;
}

bool TileStore::grant(Claim& claim, Claim::Wish wish, StoreAnswer& answer) {
  account(claim, [&] {
    claim.room_ = wish.room;
    claim.pins_ = wish.pins;
  });
  claim.granted_ = true;
  paging_claims_ += wish.pins > 0 ? 1 : 0;
  claim.held_ = std::move(wish.held);
  const auto wait = std::make_shared<Claim::Wait>(&claim);
  for (const std::shared_ptr<TileSet>& set : claim.held_) {
    if (set->holds_++ == 0) fixed_ += set->bytes_;
    for (StoredTile& tile : set->tiles_) {
      if (tile.in_memory() && tile.traffic == StoredTile::Traffic::none) {
        file(tile);
      } else if (tile.bytes > 0) {
        StoreAnswer loaded = [wait](const StoreFault* fault) {
          --wait->tiles;
          if (fault != nullptr && wait->answer) std::exchange(wait->answer, nullptr)(fault);
        };
        wait->tiles += request(tile, {}, loaded) ? 0 : 1;
      }
    }
  }
  return await_room(wait, answer);
}

bool TileStore::await_room(const std::shared_ptr<Claim::Wait>& wait, StoreAnswer& answer) {
  while (lack() > 0 && evict_one()) continue;
  if (wait->tiles == 0 && (lack() <= 0 || wait->claim->unused() == 0)) return true;
  wait->answer = std::move(answer);
  waits_.push_back(wait);
  return false;
}

void TileStore::release(TileSet& set) {
  if (--set.holds_ > 0) return;
  fixed_ -= set.bytes_;
  for (StoredTile& tile : set.tiles_) file(tile);
}

void TileStore::close(Claim& claim) {
  for (const auto& wait : waits_) {
    if (wait->claim == &claim) wait->answer = nullptr;
  }
  if (!std::exchange(claim.granted_, false)) return;
  for (const std::shared_ptr<TileSet>& set : claim.held_) release(*set);
  paging_claims_ -= claim.pins_ > 0 ? 1 : 0;
  account(claim, [&] { claim.room_ = claim.pins_ = 0; });
  advance();
}

void TileStore::grant_parked() {
  parked_.remove_if([&](Parked& parked) {
    if (!can_grant(parked.wish)) return false;
    if (grant(*parked.claim, std::move(parked.wish), parked.answer)) parked.answer(nullptr);
    return true;
  });
}

// If nothing is left to make way, pins beyond what was promised have the room, and will soon give it back.
void TileStore::answer_claims() {
  const bool free = lack() <= 0 || (dirty_.empty() && writes_ == 0);
  waits_.remove_if([&](const auto& wait) {
    if (wait->answer && wait->tiles == 0 && free) std::exchange(wait->answer, nullptr)(nullptr);
    return !wait->answer;
  });
}

// The disk takes no more. If another job is paging, it fails first, and its end makes room.
bool TileStore::refuse_a_claim() {
  if (waits_.empty()) return false;
  Claim::Wait& wait = *waits_.back();
  Claim& claim = *wait.claim;
  if (paging_claims_ > (claim.pins_ > 0 ? 1 : 0)) return false;
  const StoreFault fault = shortage();
  std::exchange(wait.answer, nullptr)(&fault);
  account(claim, [&] { claim.room_ = std::min(claim.room_, claim.taken_); });
  return true;
}

}  // namespace tileyard
