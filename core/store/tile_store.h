// Keeps all of an agent's tiles: in memory while there is room, and otherwise on the node's disk.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <deque>
#include <list>
#include <mutex>

#include "core/store/claim.h"
#include "core/store/pages.h"

namespace tileyard {

// A tile stays in memory while it is pinned, or its whole array is held. The others make way when room is
// needed: first those that the disk has already, and of each kind the one that was used longest ago.
//
// It is a state machine behind a lock, with no thread of its own. Any thread may call. It outlives its sets.
class TileStore {
 public:
  struct Use {
    bool blank = false;   // the tile will be overwritten, so it need not be read
    bool urgent = false;  // somebody waits for it now, so it goes before tiles that are read ahead
  };
  struct Totals {
    Index used = 0;
    Index disk_used = 0;
    Index read_bytes = 0;
    Index written_bytes = 0;
    Index changes = 0;  // to what `state_of` says of any set
  };
  struct SetState {
    Index bytes;
    bool paged_out;  // in part
    bool damaged;    // a page could not be read back
  };

  // Faults name the `agent`.
  TileStore(StorePort& port, AgentId agent, Index budget, Index disk_budget)
      : port_(port), self_(agent), budget_(budget), pages_(disk_budget) {}

  // Tiles of zeros, which take no memory before they are pinned.
  std::shared_ptr<TileSet> create(const Layout& layout);
  // Tiles with unspecified contents, which stay in the claim's room until `let_go`. Null as Claim::allocate.
  std::shared_ptr<TileSet> create(const Layout& layout, Claim& claim);
  void let_go(TileSet& set);

  // True if the tile is in memory at once, and `answer` is then not called. Otherwise it waits for the disk
  // alone: if nothing can make way, it goes beyond the budget, so callers must keep to what they were
  // promised. Each pin must be given back, however it has ended.
  bool pin(StoredTile& tile, Use use, StoreAnswer answer);
  void unpin(StoredTile& tile);
  // The pinned tile, or every tile of the held set, no longer is what the disk has.
  void change(StoredTile& tile);
  void change(TileSet& set);
  // For a packed tile that is pinned, and that nobody reads. It loses its contents and its memory, which one
  // more pin brings back.
  void resize(StoredTile& tile, Index bytes);

  // Ends a read or a write of the port.
  void moved(StoredTile& tile, const StoreFault* fault);

  Index budget() const { return budget_; }
  Index disk_budget() const { return pages_.budget(); }
  Totals totals() const;
  SetState state_of(const TileSet& set) const;
  // Calls visit(offset, length) for the parts of the file that hold no page. Nothing else happens meanwhile.
  void for_each_gap(absl::FunctionRef<void(Index, Index)> visit) const;

 private:
  friend class Claim;

  using Tiles = boost::intrusive::list<StoredTile, boost::intrusive::constant_time_size<false>>;
  struct Waiter {
    StoreAnswer answer;
    bool overwrites;
  };
  struct Parked {
    Claim* claim;
    Claim::Wish wish;
    StoreAnswer answer;
  };

  // All of these run under the lock.

  // Claims (claim.cc).
  template <class Change>
  void account(Claim& claim, const Change& change) {
    reserved_ -= claim.unused();
    fixed_ -= claim.fixed();
    change();
    reserved_ += claim.unused();
    fixed_ += claim.fixed();
  }
  bool take_room(Claim& claim, Index bytes);
  void give_room_back(Claim& claim, Index bytes);
  static Index bytes_for(const Claim::Wish& wish);
  bool can_grant(const Claim::Wish& wish) const;
  // True if nothing is left to wait for.
  bool grant(Claim& claim, Claim::Wish wish, StoreAnswer& answer);
  bool await_room(const std::shared_ptr<Claim::Wait>& wait, StoreAnswer& answer);
  void release(TileSet& set);
  void close(Claim& claim);
  void grant_parked();
  void answer_claims();
  bool refuse_a_claim();

  // Tiles (tile_store.cc).
  void drop(TileSet* set);
  bool request(StoredTile& tile, Use use, StoreAnswer& answer);
  // Puts a tile into the list that it belongs in.
  void file(StoredTile& tile);
  // Does all that can be done now.
  void advance();
  bool load_next();
  bool may_exceed_budget(const StoredTile& tile) const;
  void load(StoredTile& tile);
  void set_traffic(StoredTile& tile, StoredTile::Traffic traffic);
  void end_traffic(StoredTile& tile, const StoreFault* fault);
  bool evict_one();
  // Starts writes that will free so much. Returns whether any is under way.
  bool write_out(Index bytes);
  bool start_write();
  void free_memory(StoredTile& tile);
  void free_page(StoredTile& tile);
  void count_paged_out(TileSet& set, Index change);
  StoreFault shortage() const;
  Index lack() const { return totals_.used + reserved_ - budget_; }

  StorePort& port_;
  const AgentId self_;
  const Index budget_;
  mutable std::mutex mutex_;
  Pages pages_;
  Totals totals_;

  Index reserved_ = 0;  // of the claims' room, and not taken
  Index fixed_ = 0;     // all that is claimed or held
  Index paging_claims_ = 0;
  std::list<Parked> parked_;
  std::list<std::shared_ptr<Claim::Wait>> waits_;

  Tiles clean_, dirty_;  // that may go, the least recently used first
  Tiles doubled_;        // that must stay, and have a page besides
  Index largest_ = 0;    // of the tiles that have had to go out
  Index evicted_ = 0;    // bytes so far: the clock of `last_use`

  // Bounded by the pins and the held sets.
  std::deque<StoredTile*> queue_;
  Index queued_bytes_ = 0;
  absl::flat_hash_map<StoredTile*, boost::container::small_vector<Waiter, 1>> waiters_;
  Index reads_ = 0, writes_ = 0, writing_bytes_ = 0;
  std::optional<StoreFault> trouble_;  // of a write that those who wait now were counting on
  bool writes_behind_ = true;
};

}  // namespace tileyard
