// Random updates of a table that is spread over all agents, to measure fine-grained access to global memory.
// Each is an atomic exclusive or, so their order does not matter and the check is exact.
#include <tileyard/team/atomic.h>
#include <tileyard/team/prefetch.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>

#include <bit>

#include "kernels/tile/generators/random_bits.h"

namespace tileyard {
namespace {

constexpr Index kUpdatesPerEntry = 4;
// How far a member runs ahead of its completed updates, as in the HPC Challenge's rules.
constexpr Index kBatch = 1024;
constexpr Index kPrefetchDistance = 32;
constexpr Index kUpdatesBetweenProgress = 64 * kBatch;

struct Table {
  explicit Table(const GlobalArray<Index>& array)
      : entries(array.rows()), shift(std::countr_zero(std::bit_ceil<std::uint64_t>(array.tile_height()))) {
    if (array.cols() != 1 || !std::has_single_bit<std::uint64_t>(entries) ||
        (array.tile_rows() > 1 && array.tile_height() != Index{1} << shift) ||
        array.info().distribution == TY_REPLICATED) {
      throw invalid_input(
          array.info().name,
          " must be one column that is not replicated, with powers of two as its length and tile");
    }
  }

  // An update is its own operand, and its low bits name the entry.
  static Index update(Index number) { return static_cast<Index>(RandomBits(0, number, 0).next()); }
  Index tile_of(Index update) const { return (update & (entries - 1)) >> shift; }
  Index place_of(Index update) const { return update & (entries - 1) & ((Index{1} << shift) - 1); }

  Index entries;
  int shift;
};

void gups(Member& member, const GlobalArray<Index>& array, bool deferred) {
  const Table table(array);
  std::vector<GlobalPtr<Index>> tiles(array.tile_rows());
  for (Index i = 0; i < array.tile_rows(); ++i) tiles[i] = array.global(i, 0);
  const Completion completion = deferred ? Completion::deferred : Completion::eager;
  const Index first = kUpdatesPerEntry * table.entries * member.rank() / member.size();
  const Index end = kUpdatesPerEntry * table.entries * (member.rank() + 1) / member.size();
  const auto entry_of = [&](Index update) { return tiles[table.tile_of(update)] + table.place_of(update); };
  for (Index start = first; start < end; start += kBatch) {
    Promise<> batch(member);
    for (Index number = start; number < std::min(start + kBatch, end); ++number) {
      prefetch(member, entry_of(Table::update(number + kPrefetchDistance)));
      const Index update = Table::update(number);
      batch.add(atomic_update(member, Atomic::bit_xor, entry_of(update), update, completion));
    }
    batch.finalize().wait();
    if ((start - first) % kUpdatesBetweenProgress == 0) member.progress();
  }
}

// Each member goes through all the updates in order, and applies those of its own tiles with plain stores.
Index gups_undo(Member& member, const GlobalArray<Index>& array) {
  const Table table(array);
  std::vector<Index*> tiles(array.tile_rows());
  for (const Tile<Index>& tile : array.own_tiles()) tiles[table.tile_of(tile.first_row())] = tile.data();
  for (Index number = 0; number < kUpdatesPerEntry * table.entries; ++number) {
    const Index update = Table::update(number);
    if (Index* tile = tiles[table.tile_of(update)]) tile[table.place_of(update)] ^= update;
    if (number % kUpdatesBetweenProgress == 0) member.progress();
  }
  Index left = 0;
  for (const Tile<Index>& tile : array.own_tiles()) left += tile.size() - std::ranges::count(tile, 0);
  return allreduce(member, left, std::plus<>{});
}

TILEYARD_TEAM_PROGRAM(gups, .parameters = "T, deferred=false",
                      .summary = "Makes four random atomic updates for each entry of an int64 table.");
TILEYARD_TEAM_PROGRAM(
    gups_undo, .parameters = "T",
    .summary = "Undoes gups sequentially, and gives the number of entries that are not zero.");

}  // namespace
}  // namespace tileyard
