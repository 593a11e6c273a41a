// The part of an agent's memory that one job can count on.
#pragma once

#include <memory>

#include "core/store/store_port.h"

namespace tileyard {

using TileSets = std::vector<std::shared_ptr<TileSet>>;

// The store's lock guards it, so any thread may call. The arrays and blocks in its room must go before it.
class Claim {
 public:
  struct Wish {
    Index room = 0;       // kept free, for arrays and blocks that stay in memory
    Index pins = 0;       // only promised: other tiles may lie there until it is needed
    TileSets held;        // brought into memory, where they stay
    bool patient = true;  // otherwise it is refused if other claims are in the way
  };

  explicit Claim(TileStore& store) : store_(store) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (asked_) close();
  }

  // Not again before `close`. True if the wish is granted at once, and `answer` is then not called. Otherwise
  // it waits for the disk, and for jobs that have taken more than they were given.
  bool ask(Wish wish, StoreAnswer answer);
  // Gives everything back. No answer follows.
  void close();

  // For a job that has no pins for a while. It must not return to more than it had, which is the result.
  Index set_pins(Index bytes);

  // These two take memory that no other claim has, or return false. After `widen_room`, wait for
  // `await_room`, which is like `ask`, and then `bytes` of the room are free.
  bool widen_pins(Index bytes);
  bool widen_room(Index bytes);
  bool await_room(StoreAnswer answer);

  // Null if the room, with the memory that is neither claimed nor in use, is too small.
  std::byte* allocate(Index bytes);
  void free(std::byte* data, Index bytes);

 private:
  friend class TileStore;

  // A request that waits for tiles to be read, and for the room to be free.
  struct Wait {
    Claim* claim;
    StoreAnswer answer;  // empty once it has ended
    Index tiles = 0;
  };

  Index unused() const { return std::max<Index>(room_ - taken_, 0); }
  Index fixed() const { return std::max(room_, taken_) + pins_; }

  TileStore& store_;
  Index room_ = 0;
  Index taken_ = 0;
  Index pins_ = 0;
  TileSets held_;
  bool asked_ = false;  // and not closed
  bool granted_ = false;
};

}  // namespace tileyard
