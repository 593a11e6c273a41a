// Tournament pivoting. Groups of a panel's rows each send their best to the next round, and the winners of
// the last are its pivots.
#include <tileyard/kernel.h>

#include <unordered_map>

#include "kernels/tile/solvers/lu/contest.h"

namespace tileyard {
namespace {

template <class T>
void pick_pivots(Task task, Tiles<const T> rows, Tiles<const Index> origins, Tile<T> winners,
                 Tile<Index> winners_origins, Index width) {
  Contest<T> contest(task, rows, origins, width);
  contest.play();
  contest.copy_winners(winners);
  for (Index r = 0; r < width; ++r) winners_origins[r] = r < contest.winners() ? contest.origin(r) : kNoRow;
}

template <class T>
void play_off(Task task, Tiles<const T> rows, Tiles<const Index> origins, Tile<T> lu, OutTile<Index> pivots,
              ZeroPivot zero) {
  const Index width = pivots.size(), top = pivots.first_row();
  Contest<T> contest(task, rows, origins, width);
  require_fit(contest.winners() == width, "play_off", "a row for each pivot");
  contest.play();
  const Block<T> factors = contest.work();
  for (Index r = 0; r < width; ++r) {
    if (factors(r, r) != T(0)) continue;
    contest.play_past_zeros();
    break;
  }
  treat_zero_pivots(factors, width, zero, lu.array().name, top, true);
  for (Index j = 0; j < width; ++j) std::copy_n(factors.column(j), width, lu.column(j));

  // The interchanges that bring the winners to the top, one after another.
  std::unordered_map<Index, Index> place_of, row_at;
  const auto look_up = [](const auto& moved, Index key) { return moved.contains(key) ? moved.at(key) : key; };
  for (Index r = 0; r < width; ++r) {
    pivots[r] = look_up(place_of, contest.origin(r));
    const Index displaced = look_up(row_at, top + r);
    place_of[displaced] = pivots[r];
    row_at[pivots[r]] = displaced;
  }
}

// Whether a pivot is no more than the rounding of the terms that made it.
template <class T>
bool is_lost_in_rounding(Block<const T> lu, Index j) {
  Real<T> above = 0;
  for (Index i = 0; i < j; ++i) above += std::abs(std::real(lu(i, j))) + std::abs(std::imag(lu(i, j)));
  return std::abs(lu(j, j)) <= 4 * std::numeric_limits<Real<T>>::epsilon() * above;
}

// A = A U⁻¹. The tournament has seen to it that no row has much more in a column than its pivot. So under a
// pivot that is lost in rounding, what would give a large multiplier is itself only rounding, and is dropped.
template <class T>
void solve_for_multipliers(Block<const T> lu, std::span<const Index> doubtful, Block<T> a) {
  constexpr Real<T> kLargestMultiplier = 16;
  const auto eliminate = [&](Index begin, Index end) {
    blas::gemm<T>(Trans::n, Trans::n, -1, a.part(0, 0, a.rows, begin), lu.part(0, begin, begin, end - begin),
                  1, a.part(0, begin, a.rows, end - begin));
  };
  const auto solve = [&](Index begin, Index end) {
    if (begin > 0) eliminate(begin, end);
    blas::trsm<T>(Side::right, Uplo::upper, Trans::n, Diag::nonunit, 1,
                  lu.part(begin, begin, end - begin, end - begin), a.part(0, begin, a.rows, end - begin));
  };
  Index done = 0;
  for (const Index j : doubtful) {
    solve(std::exchange(done, j + 1), j);
    eliminate(j, j + 1);
    for (T& element : std::span(a.column(j), a.rows)) {
      const bool dropped = std::abs(element) >= kLargestMultiplier * std::abs(lu(j, j));
      element = dropped ? T(0) : element / lu(j, j);
    }
  }
  solve(done, a.cols);
}

template <class T>
void multipliers(Task task, Tile<const T> lu, Tile<T> a, bool top, bool split) {
  const Index width = a.cols(), skipped = top ? width : 0;
  for (Index j = 0; top && j < width; ++j) std::copy_n(lu.column(j), width, a.column(j));
  if (skipped == a.rows()) return;
  std::vector<Index> doubtful;
  for (Index j = 0; j < width; ++j) {
    if (is_lost_in_rounding<T>(lu, j)) doubtful.push_back(j);
  }
  shared::Pieces(a.rows() - skipped, width * width, 48, split ? 16 : 1)
      .share(task, [&](Index first, Index count) {
        solve_for_multipliers<T>(lu, doubtful, Block<T>(a).part(skipped + first, 0, count, width));
      });
}

double flops_of_contest(TileShapes rows, TileShapes origins, TileShape out, Index width) {
  bool fits = rows.size() > 0 && rows.tile_cols() == 1 && width > 0 && rows[0].cols() >= width &&
              out.rows() >= width && out.cols() >= width &&
              (origins.size() == 0 || origins.size() == rows.size());
  for (Index t = 0; fits && t < origins.size(); ++t)
    fits = origins[t].size() >= width && rows[t].rows() >= width;
  require_fit(fits, "a round of a tournament", "a column of tiles, with no origins or with some for each");
  const Index m = origins.size() == 0 ? total_rows(rows) : rows.size() * width, k = std::min(m, width);
  return flops(out, volume(m, k, k) - volume(k, k, k) / 3);
}

double inspect_pick(TileShapes rows, TileShapes origins, TileShape winners, TileShape their_origins,
                    Index width) {
  require_fit(their_origins.size() >= width, "pick_pivots", "room for the origin of each winner");
  return flops_of_contest(rows, origins, winners, width);
}

double inspect_play_off(TileShapes rows, TileShapes origins, TileShape lu, TileShape pivots) {
  return flops_of_contest(rows, origins, lu, pivots.size());
}

double inspect_multipliers(TileShape lu, TileShape a, bool top) {
  const Index width = a.cols();
  require_fit(lu.rows() >= width && lu.cols() >= width && (!top || a.rows() >= width), "multipliers",
              "factors, and a top tile, at least as high as the panel is wide");
  return flops(a, volume(a.rows() - (top ? width : 0), width, width));
}

TILEYARD_GENERIC_KERNEL(pick_pivots, .parameters = "rows, origins, winners, winners_origins, width",
                        .summary = "The rows that partial pivoting picks among these, as they were.",
                        .inspect = inspector<inspect_pick>);
TILEYARD_GENERIC_KERNEL(play_off, .parameters = "rows, origins, LU, pivots, zero=fail",
                        .summary = "A tournament's last round: its pivots, and their rows' LU factors.",
                        .inspect = inspector<inspect_play_off>);
TILEYARD_GENERIC_KERNEL(multipliers, .parameters = "LU, A, top=false, split=false",
                        .summary = "A = A inverse(U), except that a panel's top tile begins with LU.",
                        .inspect = inspector<inspect_multipliers>);

}  // namespace
}  // namespace tileyard
