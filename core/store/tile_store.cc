#include "core/store/tile_store.h"

#include "core/byte_count.h"
#include "core/check.h"

namespace tileyard {
namespace {

using Traffic = StoredTile::Traffic;

// Enough to keep a disk busy. More would only hold up the tile that is needed next.
constexpr Index kReadsAtOnce = 3;
constexpr Index kWritesAtOnce = 2;

bool must_stay(const StoredTile& tile, std::int32_t holds) { return tile.pins > 0 || holds > 0; }

}  // namespace

std::shared_ptr<TileSet> TileStore::create(const Layout& layout) {
  auto* set = new TileSet(layout, self_);
  set->store_ = this;
  return {set, [this](TileSet* last) { drop(last); }};
}

// Memory is committed outside the lock.
std::shared_ptr<TileSet> TileStore::create(const Layout& layout, Claim& claim) {
  std::shared_ptr<TileSet> set = create(layout);
  std::unique_lock lock(mutex_);
  if (!take_room(claim, set->bytes_)) {
    lock.unlock();
    return nullptr;
  }
  set->claim_ = &claim;
  set->holds_ = 1;
  Index missing = set->bytes_;
  const Index coming = reserved_;
  lock.unlock();
  for (StoredTile& tile : set->tiles_) {
    if (tile.bytes == 0) continue;
    tile.data = port_.allocate(tile.bytes, coming + missing - tile.bytes);
    if (!tile.in_memory()) break;
    missing -= tile.bytes;
  }
  if (missing == 0) return set;
  lock.lock();
  totals_.used -= missing;
  lock.unlock();
  return nullptr;
}

void TileStore::let_go(TileSet& set) {
  const std::scoped_lock lock(mutex_);
  Claim* claim = std::exchange(set.claim_, nullptr);
  if (claim == nullptr) return;
  account(*claim, [&] {
    claim->taken_ -= set.bytes_;
    claim->room_ = std::max<Index>(claim->room_ - set.bytes_, 0);
  });
  fixed_ += set.bytes_;
  release(set);
  advance();
}

// A set goes once the disk has done with its tiles.
void TileStore::drop(TileSet* set) {
  const std::scoped_lock lock(mutex_);
  set->dropped_ = true;
  for (StoredTile& tile : set->tiles_) {
    if (tile.traffic != Traffic::none) continue;
    free_page(tile);
    free_memory(tile);
  }
  if (Claim* claim = set->claim_) account(*claim, [&] { claim->taken_ -= set->bytes_; });
  if (set->moving_ == 0) delete set;
  trouble_.reset();
  advance();
}

bool TileStore::pin(StoredTile& tile, Use use, StoreAnswer answer) {
  const std::scoped_lock lock(mutex_);
  ++tile.pins;
  if (request(tile, use, answer)) return true;
  advance();
  return false;
}

// Memory that is there for the taking is taken at once, which spares most pins of a new tile their wait.
bool TileStore::request(StoredTile& tile, Use use, StoreAnswer& answer) {
  if (tile.traffic == Traffic::none) {
    if (use.blank) free_page(tile);
    tile.blank = use.blank;
    if (!tile.in_memory() && !tile.on_disk() && queue_.empty() && lack() + tile.bytes <= 0 &&
        port_.has_place_for(tile.bytes)) {
      tile.data = port_.allocate(tile.bytes, reserved_);
      if (tile.in_memory()) totals_.used += tile.bytes;
      if (tile.in_memory() && !use.blank) port_.clear(tile.data, tile.bytes);
    }
    file(tile);
    if (tile.in_memory()) return true;
    set_traffic(tile, Traffic::queued);
    queue_.insert(use.urgent ? queue_.begin() : queue_.end(), &tile);
    queued_bytes_ += tile.bytes;
  } else if (tile.traffic == Traffic::queued && use.urgent) {
    const auto place = std::ranges::find(queue_, &tile);
    std::rotate(queue_.begin(), place, std::next(place));
  }
  waiters_[&tile].push_back({std::move(answer), use.blank});
  return false;
}

void TileStore::unpin(StoredTile& tile) {
  const std::scoped_lock lock(mutex_);
  if (--tile.pins > 0) return;
  file(tile);
  advance();
}

void TileStore::change(StoredTile& tile) {
  const std::scoped_lock lock(mutex_);
  free_page(tile);
  file(tile);
}

void TileStore::change(TileSet& set) {
  const std::scoped_lock lock(mutex_);
  for (StoredTile& tile : set.tiles_) {
    if (!tile.in_memory() || tile.traffic != Traffic::none) continue;
    free_page(tile);
    file(tile);
  }
}

void TileStore::resize(StoredTile& tile, Index bytes) {
  const std::scoped_lock lock(mutex_);
  check(tile.set->holds_ == 0 && tile.traffic == Traffic::none, "a tile that is resized is pinned by itself");
  free_page(tile);
  free_memory(tile);
  tile.set->bytes_ += bytes - std::exchange(tile.bytes, bytes);
}

void TileStore::file(StoredTile& tile) {
  tile.unlink();
  if (!tile.in_memory() || tile.traffic != Traffic::none) return;
  if (must_stay(tile, tile.set->holds_)) {
    if (tile.on_disk()) doubled_.push_back(tile);
    return;
  }
  tile.last_use = evicted_;
  (tile.on_disk() ? clean_ : dirty_).push_back(tile);
}

void TileStore::advance() {
  if (queue_.empty() && waits_.empty() && parked_.empty() && paging_claims_ == 0 && lack() <= 0) return;
  grant_parked();
  do {
    while (lack() > 0 && evict_one()) continue;
    answer_claims();
  } while (load_next() || (lack() > 0 && !dirty_.empty() && !write_out(lack()) && refuse_a_claim()));
  if (queue_.empty() && waits_.empty()) trouble_.reset();
  // A changed tile that has lain still while half of the memory has turned over is done with.
  while (writes_behind_ && !dirty_.empty() && evicted_ - dirty_.front().last_use > budget_ / 2 &&
         pages_.has_room_for(dirty_.front().bytes) && start_write())
    continue;
}

// False if the first in the queue has to wait.
bool TileStore::load_next() {
  if (queue_.empty()) return false;
  StoredTile& tile = *queue_.front();
  const bool wanted = !tile.set->dropped_ && must_stay(tile, tile.set->holds_);
  if (wanted && tile.on_disk() && reads_ == kReadsAtOnce) return false;
  const bool fits = lack() + tile.bytes <= 0;
  if (wanted && !(fits && port_.has_place_for(tile.bytes))) {
    if (evict_one()) return true;
    if (write_out(std::max(lack() + queued_bytes_, tile.bytes))) return false;
  }
  queue_.pop_front();
  queued_bytes_ -= tile.bytes;
  if (wanted && (fits || dirty_.empty() || may_exceed_budget(tile))) {
    load(tile);
  } else {
    const StoreFault fault = shortage();
    end_traffic(tile, &fault);
  }
  return true;
}

// With memory and disk both full, a tile can only come in before another goes out to its page, and the disk's
// last gap may be too small for any tile. So a few may exceed the budget, and all that was admitted has a
// place.
bool TileStore::may_exceed_budget(const StoredTile& tile) const {
  const bool fits_in_all = !trouble_ && lack() + tile.bytes <= pages_.budget() - pages_.used();
  return (tile.on_disk() || fits_in_all) && lack() < kReadsAtOnce * largest_;
}

void TileStore::load(StoredTile& tile) {
  tile.data = port_.allocate(tile.bytes, reserved_ + queued_bytes_);
  if (!tile.in_memory()) {
    const StoreFault fault{StoreFault::Kind::no_room,
                           concat("agent ", index_of(self_), " is given no more memory")};
    return end_traffic(tile, &fault);
  }
  totals_.used += tile.bytes;
  if (!tile.on_disk()) {
    if (!tile.blank) port_.clear(tile.data, tile.bytes);
    return end_traffic(tile, nullptr);
  }
  count_paged_out(*tile.set, -1);
  ++reads_;
  set_traffic(tile, Traffic::reading);
  port_.read(tile);
}

void TileStore::moved(StoredTile& tile, const StoreFault* fault) {
  const std::scoped_lock lock(mutex_);
  if (tile.traffic == Traffic::reading) {
    --reads_;
    totals_.read_bytes += tile.bytes;
    if (fault != nullptr) {
      free_memory(tile);
      totals_.changes += std::exchange(tile.set->damaged_, true) ? 0 : 1;
    }
    end_traffic(tile, fault);
  } else {
    --writes_;
    writing_bytes_ -= tile.bytes;
    writes_behind_ = fault == nullptr;
    if (fault != nullptr) {
      trouble_ = *fault;
      free_page(tile);
    } else {
      totals_.written_bytes += tile.bytes;
    }
    const bool next_to_go = !tile.set->dropped_ && !must_stay(tile, tile.set->holds_);
    end_traffic(tile, nullptr);
    if (next_to_go) {
      tile.unlink();
      (tile.on_disk() ? clean_ : dirty_).push_front(tile);
    }
  }
  advance();
}

void TileStore::set_traffic(StoredTile& tile, Traffic traffic) {
  tile.set->moving_ += Index{traffic != Traffic::none} - Index{tile.traffic != Traffic::none};
  tile.traffic = traffic;
  tile.unlink();
}

void TileStore::end_traffic(StoredTile& tile, const StoreFault* fault) {
  set_traffic(tile, Traffic::none);
  if (const auto waiters = waiters_.extract(&tile)) {
    for (const Waiter& waiter : waiters.mapped()) {
      if (waiter.overwrites && fault == nullptr) free_page(tile);
      waiter.answer(fault);
    }
  }
  if (!tile.set->dropped_) return file(tile);
  free_page(tile);
  free_memory(tile);
  if (tile.set->moving_ == 0) delete tile.set;
}

bool TileStore::evict_one() {
  if (clean_.empty()) return false;
  evicted_ += clean_.front().bytes;
  free_memory(clean_.front());
  return true;
}

bool TileStore::write_out(Index bytes) {
  while (writing_bytes_ < bytes && !trouble_ && start_write()) continue;
  return writes_ > 0;
}

// When the disk's budget is spent and somebody waits, tiles that are in memory anyway give their pages up.
bool TileStore::start_write() {
  if (dirty_.empty() || writes_ == kWritesAtOnce) return false;
  StoredTile& tile = dirty_.front();
  largest_ = std::max(largest_, tile.bytes);
  while (!pages_.has_room_for(tile.bytes)) {
    if (doubled_.empty() || (queue_.empty() && waits_.empty())) return false;
    free_page(doubled_.front());
    doubled_.pop_front();
  }
  tile.page = pages_.take(tile.bytes);
  ++writes_;
  writing_bytes_ += tile.bytes;
  set_traffic(tile, Traffic::writing);
  port_.write(tile);
  return true;
}

void TileStore::free_memory(StoredTile& tile) {
  if (!tile.in_memory()) return;
  tile.unlink();
  port_.free(std::exchange(tile.data, nullptr), tile.bytes);
  totals_.used -= tile.bytes;
  if (tile.on_disk()) count_paged_out(*tile.set, 1);
}

void TileStore::free_page(StoredTile& tile) {
  if (!tile.on_disk()) return;
  pages_.give_back(std::exchange(tile.page, StoredTile::kNoPage), tile.bytes);
  if (!tile.in_memory()) count_paged_out(*tile.set, -1);
}

void TileStore::count_paged_out(TileSet& set, Index change) {
  totals_.changes += set.paged_out_ == 0 || set.paged_out_ + change == 0 ? 1 : 0;
  set.paged_out_ += change;
}

StoreFault TileStore::shortage() const {
  if (trouble_) return *trouble_;
  const auto size = [](Index bytes) { return format_bytes(static_cast<double>(bytes)); };
  return {
      StoreFault::Kind::no_room,
      concat("agent ", index_of(self_), " has filled its ", size(budget_), " of memory and its ",
             size(pages_.budget()),
             " of disk: remove some arrays, or start the cluster with more --memory, --disk or --agents")};
}

TileStore::Totals TileStore::totals() const {
  const std::scoped_lock lock(mutex_);
  Totals totals = totals_;
  totals.disk_used = pages_.used();
  return totals;
}

TileStore::SetState TileStore::state_of(const TileSet& set) const {
  const std::scoped_lock lock(mutex_);
  return {set.bytes_, set.paged_out_ > 0, set.damaged_};
}

void TileStore::for_each_gap(absl::FunctionRef<void(Index, Index)> visit) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [offset, length] : pages_.gaps()) visit(offset, length);
}

}  // namespace tileyard
