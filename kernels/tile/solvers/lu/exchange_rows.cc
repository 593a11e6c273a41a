// One panel's row interchanges on a column of tiles that have several owners.
//
// Taken together, the interchanges send some rows of the top tile down, bring as many up from the same
// places, and reorder the top tile. Each such place has a slot, which is a row of two scratch tiles,
// `leaving` and `arriving`. Slots are in the order of their places, so those of one tile are next to each
// other.
#include <tileyard/kernel.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

// The columns of a `moves` tile.
enum Move : Index {
  kPlace,   // by slot, ascending: the row of the array, or kUnused
  kLeaver,  // by slot: the row of the top tile that goes there
  kOrigin,  // by row of the top tile: the row of that tile that comes here, or -1 - slot
  kMoveColumns
};
constexpr Index kUnused = INT64_MAX;

void plan_moves(Tile<const Index> pivots, OutTile<Index> moves) {
  const Index top = pivots.first_row(), count = pivots.size();
  std::vector<Index> on_top(moves.rows());
  std::iota(on_top.begin(), on_top.end(), top);
  std::map<Index, Index> below;  // place -> the row that is there now
  for (Index r = 0; r < count; ++r) {
    const Index other = pivots[r];
    require_fit(other >= top + r, "plan_moves", "pivots that lie on or below the diagonal");
    std::swap(on_top[r], other < top + moves.rows() ? on_top[other - top]
                                                    : below.try_emplace(other, other).first->second);
  }
  Index* const places = moves.column(kPlace);
  std::fill_n(places, moves.rows(), kUnused);
  std::fill_n(moves.column(kLeaver), moves.rows(), 0);
  for (Index slot = 0; const auto& [place, row] : below) {
    places[slot] = place;
    moves(slot++, kLeaver) = row - top;
  }
  for (Index r = 0; r < moves.rows(); ++r) {
    const Index row = on_top[r];
    moves(r, kOrigin) =
        row < top + moves.rows() ? row - top : -1 - (std::lower_bound(places, places + count, row) - places);
  }
}

// The first slot whose place is `row` or further down.
Index slot_from(Tile<const Index> moves, Index row) {
  const Index* places = moves.column(kPlace);
  return std::lower_bound(places, places + moves.rows(), row) - places;
}

// Moves are data, so a caller other than the LU routine may pass anything.
void require_move(bool valid) { require_fit(valid, "a row exchange", "moves that come from plan_moves"); }

template <class T>
void pack_rows(Tile<const Index> moves, Tile<const T> top, Tile<T> leaving) {
  const Index slots = slot_from(moves, kUnused);
  const Index* leavers = moves.column(kLeaver);
  require_move(std::all_of(leavers, leavers + slots, [&](Index r) { return r >= 0 && r < top.rows(); }));
  for (Index j = 0; j < top.cols(); ++j) {
    for (Index slot = 0; slot < slots; ++slot) leaving(slot, j) = top(leavers[slot], j);
  }
}

template <class T>
void exchange_rows(Tile<const Index> moves, Tile<const T> leaving, Tile<T> a, Tile<T> arriving) {
  constexpr Index kColumnsAhead = 2;
  const Index first = a.first_row();
  const Index begin = slot_from(moves, first), end = slot_from(moves, first + a.rows());
  const Index* places = moves.column(kPlace);
  for (Index slot = begin; slot < end; ++slot) {
    require_move(places[slot] >= first && places[slot] < first + a.rows());
  }
  for (Index j = 0; j < a.cols(); ++j) {
    const Index ahead = std::min(j + kColumnsAhead, a.cols() - 1);
    for (Index slot = begin; slot < end; ++slot) {
      const Index i = places[slot] - first;
      __builtin_prefetch(&a(i, ahead), 1);
      arriving(slot, j) = a(i, j);
      a(i, j) = leaving(slot, j);
    }
  }
}

// Tile row top + i is in group i mod `groups`. This copies the slots of `count` groups, from `first` on.
template <class T>
void gather_rows(Tile<const Index> moves, Tile<const T> from, Tile<T> to, Index top, Index groups,
                 Index first, Index count) {
  std::vector<Index> slots;
  for (Index slot = 0; slot < slot_from(moves, kUnused); ++slot) {
    const Index group = (moves(slot, kPlace) / moves.rows() - top) % groups;
    if (group >= first && group - first < count) slots.push_back(slot);
  }
  for (Index j = 0; j < to.cols(); ++j) {
    for (const Index slot : slots) to(slot, j) = from(slot, j);
  }
}

template <class T>
void unpack_rows(Tile<const Index> moves, Tile<const T> arriving, Tile<T> top) {
  const Index* origins = moves.column(kOrigin);
  require_move(std::all_of(origins, origins + top.rows(),
                           [&](Index origin) { return origin < top.rows() && origin >= -moves.rows(); }));
  std::vector<T> old(top.rows());
  for (Index j = 0; j < top.cols(); ++j) {
    std::copy_n(top.column(j), top.rows(), old.begin());
    for (Index r = 0; r < top.rows(); ++r)
      top(r, j) = origins[r] >= 0 ? old[origins[r]] : arriving(-1 - origins[r], j);
  }
}

void require_slots(const TileShape& moves, const TileShape& a, const TileShape& slots) {
  require_fit(moves.cols() == kMoveColumns && a.rows() <= moves.rows() && slots.rows() == moves.rows() &&
                  slots.cols() == a.cols(),
              "a row exchange", "scratch tiles as high as the moves and as wide as the matrix's tile");
}

double inspect_plan(TileShape pivots, TileShape moves) {
  require_fit(moves.cols() == kMoveColumns && moves.rows() >= pivots.size(), "plan_moves",
              "three columns of moves, with a row for each pivot");
  return 0;
}
double inspect_pack(TileShape moves, TileShape top, TileShape leaving) {
  require_slots(moves, top, leaving);
  return 0;
}
double inspect_exchange(TileShape moves, TileShape leaving, TileShape a, TileShape arriving) {
  require_slots(moves, a, leaving);
  require_slots(moves, a, arriving);
  return 0;
}
double inspect_gather(TileShape moves, TileShape from, TileShape to, Index top, Index groups) {
  require_slots(moves, from, to);
  require_slots(moves, to, from);
  require_fit(top >= 0 && groups > 0, "gather_rows", "a tile row, and at least one group");
  return 0;
}
double inspect_unpack(TileShape moves, TileShape arriving, TileShape top) {
  require_slots(moves, top, arriving);
  return 0;
}

TILEYARD_KERNEL(plan_moves, .parameters = "pivots, moves",
                .summary = "Turns a panel's pivots into the moves of a row exchange.",
                .inspect = inspector<inspect_plan>);
TILEYARD_GENERIC_KERNEL(pack_rows, .parameters = "moves, top, leaving",
                        .summary = "Copies out the rows that leave the top tile.",
                        .inspect = inspector<inspect_pack>);
TILEYARD_GENERIC_KERNEL(exchange_rows, .parameters = "moves, leaving, A, arriving",
                        .summary = "Gives up a tile's pivot rows, and takes rows of the top tile for them.",
                        .inspect = inspector<inspect_exchange>);
TILEYARD_GENERIC_KERNEL(gather_rows, .parameters = "moves, from, to, top, groups, first, count",
                        .summary = "Passes on the pivot rows that some groups of tiles have given up.",
                        .inspect = inspector<inspect_gather>);
TILEYARD_GENERIC_KERNEL(unpack_rows, .parameters = "moves, arriving, top",
                        .summary = "Puts the pivot rows into the top tile, in order.",
                        .inspect = inspector<inspect_unpack>);

}  // namespace
}  // namespace tileyard
