// One task's part in reducing a band to two diagonals. See band_shape.h.
#include <tileyard/kernel.h>

#include <vector>

#include "kernels/tile/blas/level2.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/solvers/bands/band_columns.h"

namespace tileyard {
namespace {

// I - tau v vᴴ. It is stored as v, with tau in place of the 1 that v begins with.
template <class T>
struct Reflector {
  // The one that empties x below its first element, and does so.
  void make(T* x, Index count) {
    tau = lapack::larfg(x, count);
    v.assign(x, x + count);
    v[0] = 1;
    std::fill(x + 1, x + count, T(0));
  }
  void load(const T* from, Index count) {
    v.assign(from, from + count);
    tau = std::exchange(v[0], T(1));
  }
  void store(T* to) const {
    std::ranges::copy(v, to);
    to[0] = tau;
  }
  Index size() const { return std::ssize(v); }

  std::vector<T> v;
  T tau{};
};

template <class T>
class Chase {
 public:
  Chase(const BandShape& shape, Tile<T> left, Tile<T> right)
      : shape_(shape), left_(left), right_(right), border_(first_column(shape, right)) {}

  void begin_sweep(Index sweep, Reflector<T>& h) {
    h.make(block(sweep + 1, sweep, 1, 1).data, length(sweep + 1));
  }

  // Applies `h` from row `r` on, and makes it the next step's. In a general band, `g` acts on the columns.
  void step(Index r, Reflector<T>& h, Reflector<T>& g) {
    const Index size = h.size(), below = r + size, more = length(below);
    if (shape_.general) {
      reflect_rows(h, r, r, size);
      work_.resize(size);
      for_each_part(r, r, 1, size, [&](Block<T> row, Index first) {
        for (Index j = 0; j < row.cols; ++j) work_[first + j] = conjugate(std::exchange(row(0, j), T(0)));
      });
      g.make(work_.data(), size);
      *block(r, r, 1, 1).data = work_[0];
      reflect_columns(g, r + 1, r, size - 1 + more);
    } else {
      reflect_both_sides(h, r);
      reflect_columns(h, below, r, more);
    }
    if (more == 0) return;
    h.make(block(below, r, more, 1).data, more);
    reflect_rows(h, below, r + 1, size - 1);
  }

  Index length(Index row) const { return std::clamp<Index>(shape_.order - row, 0, shape_.width); }

 private:
  Block<T> block(Index i, Index j, Index rows, Index cols) const {
    return band_block(shape_, j < border_ ? left_ : right_, i, j, rows, cols);
  }
  // Of `cols` columns from j on, those in the left tile.
  Index on_the_left(Index j, Index cols) const { return std::clamp<Index>(border_ - j, 0, cols); }

  // Calls visit(part, its first column in the whole).
  template <class Visit>
  void for_each_part(Index i, Index j, Index rows, Index cols, const Visit& visit) const {
    const Index first = on_the_left(j, cols);
    if (rows > 0 && first > 0) visit(block(i, j, rows, first), 0);
    if (rows > 0 && first < cols) visit(block(i, j + first, rows, cols - first), first);
  }

  // A = Hᴴ A,  and A = A H.
  void reflect_rows(const Reflector<T>& h, Index i, Index j, Index cols) {
    work_.assign(cols, T(0));
    for_each_part(i, j, h.size(), cols, [&](Block<T> a, Index first) {
      blas::gemv<T>(Trans::c, h.tau, a, h.v.data(), &work_[first]);
      blas::subtract_outer<T>(h.v.data(), &work_[first], a);
    });
  }
  void reflect_columns(const Reflector<T>& h, Index i, Index j, Index rows) {
    work_.assign(rows, T(0));
    for_each_part(i, j, rows, h.size(), [&](Block<T> a, Index first) {
      blas::gemv<T>(Trans::n, h.tau, a, &h.v[first], work_.data());
    });
    for_each_part(i, j, rows, h.size(),
                  [&](Block<T> a, Index first) { blas::subtract_outer<T>(work_.data(), &h.v[first], a); });
  }

  // A = Hᴴ A H = A - v wᴴ - w vᴴ,  with  p = tau A v  and  w = p - conj(tau) (vᴴ p) v / 2.
  void reflect_both_sides(const Reflector<T>& h, Index r) {
    const Index size = h.size(), cut = on_the_left(r, size) % size, rest = size - cut;
    const Block<T> upper = block(r, r, cut, cut), between = block(r + cut, r, rest, cut);
    const Block<T> lower = block(r + cut, r + cut, rest, rest);
    work_.assign(size, T(0));
    const T* const v = h.v.data();
    T* const w = work_.data();
    blas::hemv<T>(h.tau, upper, v, w);
    blas::hemv<T>(h.tau, lower, v + cut, w + cut);
    blas::gemv<T>(Trans::n, h.tau, between, v, w + cut);
    blas::gemv<T>(Trans::c, h.tau, between, v + cut, w);
    T along = 0;
    for (Index i = 0; i < size; ++i) along += conjugate(v[i]) * w[i];
    const Real<T> half = std::real(conjugate(h.tau) * along) / 2;
    for (Index i = 0; i < size; ++i) w[i] -= half * v[i];
    blas::subtract_both_outers<T>(v, w, upper);
    blas::subtract_both_outers<T>(v + cut, w + cut, lower);
    blas::subtract_outer<T>(v + cut, w, between);
    blas::subtract_outer<T>(w + cut, v, between);
  }

  BandShape shape_;
  Tile<T> left_, right_;
  Index border_;
  std::vector<T> work_;
};

// The steps of a sweep that fall to the task on this tile and the next.
std::pair<Index, Index> steps_of(const BandShape& shape, const TileShape& left, Index sweep) {
  const Index first = left.first_row() / shape.depth() * shape.group - shape.slot(sweep, 0);
  const Index all = sweep < shape.sweeps() ? (shape.order - 2 - sweep) / shape.width + 1 : 0;
  return {std::max<Index>(first, 0), std::min(first + shape.group, all)};
}

// For the group that begins with `first`. The reflectors of the rows, and then those of the columns, are kept
// in a tile each if one is given. That has `group` columns for each of `width` sweeps.
template <class T>
void chase_bulges(Tile<T> left, Tile<T> right, Tiles<T> of_rows, Tiles<T> of_columns, Index first,
                  Index order, Index width, Index group, bool general) {
  const BandShape shape{order, width, group, general};
  Chase<T> chase(shape, left, right);
  Reflector<T> h, g;
  for (Index sweep = first; sweep < first + group; ++sweep) {
    const auto [begin, end] = steps_of(shape, left, sweep);
    if (begin >= end) continue;
    const Index handed = shape.chunk() + sweep - first;
    if (begin == 0)
      chase.begin_sweep(sweep, h);
    else
      h.load(left.column(handed), chase.length(shape.first_row(sweep, begin)));
    for (Index step = begin; step < end; ++step) {
      const Index place = sweep % width * group + shape.slot(sweep, step) % group;
      if (of_rows.size() > 0) h.store(of_rows[0].column(place));
      chase.step(shape.first_row(sweep, step), h, g);
      if (of_columns.size() > 0) g.store(of_columns[0].column(place));
    }
    h.store(right.column(handed));
  }
}

double inspect_chase(TileShape left, TileShape right, TileShapes of_rows, TileShapes of_columns, Index first,
                     Index order, Index width, Index group, bool general) {
  const BandShape shape{order, width, group, general};
  require_band_tile(shape, left);
  require_band_tile(shape, right);
  require_fit(right.first_row() == left.first_row() + left.rows() && first >= 0 && first < order &&
              first % group == 0 && (general || of_columns.size() == 0));
  for (const TileShapes& kept : {of_rows, of_columns})
    require_fit(kept.size() == 0 || (kept[0].rows() == width && kept[0].cols() == shape.chunk()));
  Index steps = 0;
  for (Index sweep = first; sweep < first + group; ++sweep) {
    const auto [begin, end] = steps_of(shape, left, sweep);
    steps += std::max<Index>(end - begin, 0);
  }
  return flops(left, (general ? 16 : 12) * volume(steps, width, width));
}

TILEYARD_GENERIC_KERNEL(chase_bulges,
                        .parameters = "left, right, of_rows, of_columns, first, order, width, group, general",
                        .summary = "Takes a group of sweeps through one tile of a band.",
                        .inspect = inspector<inspect_chase>);

}  // namespace
}  // namespace tileyard
