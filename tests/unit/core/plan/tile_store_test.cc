#include <catch2/catch_test_macros.hpp>
#include <deque>

#include "tests/unit/core/plan/simulated_memory.h"

namespace tileyard::simulation {
namespace {

// Eight tiles of a page each, in memory for two.
class SmallStore {
 public:
  static constexpr Index kTile = Pages::kAlignment;

  explicit SmallStore(Index pages)
      : memory(AgentId{0}, 2 * kTile, pages * kTile,
               [this](auto event) { events_.push_back(std::move(event)); }),
        set(memory.store.create(*Layout::resolve({.rows = kTile, .cols = 1, .tile_height = kTile / 8}, 1))) {}

  SmallStore(const SmallStore&) = delete;
  SmallStore& operator=(const SmallStore&) = delete;
  // A set goes only once the disk has done with its tiles.
  ~SmallStore() { settle(); }

  void settle() {
    for (; !events_.empty(); events_.pop_front()) events_.front()();
  }
  // Adds one to the tile's number. Otherwise the fault.
  std::optional<StoreFault::Kind> count_up(Index i) {
    StoredTile& tile = set->at(i, 0);
    std::optional<StoreFault::Kind> kind;
    memory.store.pin(tile, {}, [&](const StoreFault* fault) {
      if (fault != nullptr) kind = fault->kind;
    });
    settle();
    if (!kind) {
      memory.store.change(tile);
      ++*reinterpret_cast<std::uint64_t*>(tile.data);
    }
    memory.store.unpin(tile);
    return kind;
  }
  std::uint64_t number(Index i) const { return memory.peek(set->at(i, 0)); }

 private:
  std::deque<std::function<void()>> events_;

 public:
  SimulatedMemory memory;
  std::shared_ptr<TileSet> set;
};

TEST_CASE("tiles fill memory and disk, and then a new one is refused and the others stay") {
  SmallStore small(4);
  for (Index i = 0; i < 6; ++i) REQUIRE_FALSE(small.count_up(i));
  CHECK(small.count_up(6) == StoreFault::Kind::no_room);
  for (Index i = 0; i < 6; ++i) CHECK(small.number(i) == 1);
  CHECK(small.memory.peak == 2 * SmallStore::kTile);
}

TEST_CASE("with memory and disk both full, tiles change places") {
  SmallStore small(4);
  for (Index turn = 0; turn < 18; ++turn) REQUIRE_FALSE(small.count_up(turn % 6));
  for (Index i = 0; i < 6; ++i) CHECK(small.number(i) == 3);
  CHECK(small.memory.peak == 3 * SmallStore::kTile);
}

TEST_CASE("a write that fails loses no tile, and the next may succeed") {
  SmallStore small(8);
  small.memory.write_fault = {StoreFault::Kind::disk_failed, "full"};
  for (Index i = 0; i < 2; ++i) REQUIRE_FALSE(small.count_up(i));
  CHECK(small.count_up(2) == StoreFault::Kind::disk_failed);
  small.memory.write_fault.reset();
  for (Index i = 0; i < 8; ++i) REQUIRE_FALSE(small.count_up(i));
  for (Index i = 0; i < 8; ++i) CHECK(small.number(i) == (i < 2 ? 2 : 1));
}

TEST_CASE("a page that cannot be read marks its array") {
  SmallStore small(8);
  for (Index i = 0; i < 4; ++i) REQUIRE_FALSE(small.count_up(i));
  CHECK_FALSE(small.memory.store.state_of(*small.set).damaged);
  small.memory.read_fault = {StoreFault::Kind::damaged, "checksum"};
  CHECK(small.count_up(0) == StoreFault::Kind::damaged);
  CHECK(small.memory.store.state_of(*small.set).damaged);
}

TEST_CASE("a claim pages idle tiles out, and a job that outgrows it cannot take another's") {
  SmallStore small(8);
  for (Index i = 0; i < 2; ++i) REQUIRE_FALSE(small.count_up(i));
  Claim modest(small.memory.store), greedy(small.memory.store);
  int granted = 0;
  const auto answer = [&](const StoreFault* fault) { granted += fault == nullptr ? 1 : 0; };
  CHECK_FALSE(modest.ask({.room = SmallStore::kTile}, answer));
  CHECK_FALSE(greedy.ask({.room = 64}, answer));
  small.settle();
  REQUIRE(granted == 2);
  std::byte* taken = greedy.allocate(SmallStore::kTile);
  CHECK(taken != nullptr);
  CHECK(greedy.allocate(64) == nullptr);
  modest.free(modest.allocate(SmallStore::kTile), SmallStore::kTile);
  CHECK(greedy.allocate(64) == nullptr);
  greedy.free(taken, SmallStore::kTile);
  CHECK(small.number(0) + small.number(1) == 2);
}

}  // namespace
}  // namespace tileyard::simulation
