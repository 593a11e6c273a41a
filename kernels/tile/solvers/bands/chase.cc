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
    const Index below = r + h.size(), more = length(below);
    if (shape_.general)
      reflect_and_empty_row(h, g, r);
    else
      reflect_both_sides(h, r);
    if (more == 0) return;
    if (!shape_.general) std::swap(h, g);
    reflect_and_empty_column(g, h, below, r, more);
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

  // A x and Aᴴ x, in `down_` and `across_`;  and  A -= first + second.
  void multiply(Index i, Index j, Index rows, Index cols, const T* x) {
    down_.assign(rows, T(0));
    for_each_part(i, j, rows, cols,
                  [&](Block<T> a, Index first) { blas::gemv<T>(Trans::n, a, x + first, down_.data()); });
  }
  void multiply_adjoint(Index i, Index j, Index rows, Index cols, const T* x) {
    across_.assign(cols, T(0));
    for_each_part(i, j, rows, cols,
                  [&](Block<T> a, Index first) { blas::gemv<T>(Trans::c, a, x, &across_[first]); });
  }
  void subtract(Index i, Index j, Index rows, Index cols, blas::Outer<T> one, blas::Outer<T> other) {
    for_each_part(i, j, rows, cols, [&](Block<T> a, Index first) {
      blas::subtract_outers<T>(one.from(0, first), other.from(0, first), a);
    });
  }

  static T dot(const std::vector<T>& x, const std::vector<T>& y) {
    T sum = 0;
    blas::gemv<T>(Trans::c, {x.data(), std::ssize(x), 1, std::ssize(x)}, y.data(), &sum);
    return sum;
  }
  // x = tau (x - along v).
  static void finish(std::vector<T>& x, T tau, T along, const T* v) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = tau * (x[i] - along * v[i]);
  }

  // A = Hᴴ A G, with a new H that empties the first column of A G. Both changes share one pass over A.
  void reflect_and_empty_column(const Reflector<T>& g, Reflector<T>& h, Index i, Index j, Index rows) {
    multiply(i, j, rows, g.size(), g.v.data());
    T* const column = block(i, j, rows, 1).data;
    for (Index k = 0; k < rows; ++k) column[k] -= down_[k] *= g.tau;
    h.make(column, rows);
    const T* const rest = g.v.data() + 1;
    multiply_adjoint(i, j + 1, rows, g.size() - 1, h.v.data());
    finish(across_, h.tau, dot(down_, h.v), rest);
    subtract(i, j + 1, rows, g.size() - 1, {down_.data(), rest}, {h.v.data(), across_.data()});
  }

  // The same on the diagonal, with a new G that empties the first row of Hᴴ A.
  void reflect_and_empty_row(const Reflector<T>& h, Reflector<T>& g, Index r) {
    const Index size = h.size();
    multiply_adjoint(r, r, size, size, h.v.data());
    down_.resize(size);
    for_each_part(r, r, 1, size, [&](Block<T> row, Index first) {
      for (Index j = 0; j < row.cols; ++j)
        down_[first + j] = conjugate(std::exchange(row(0, j), T(0))) - (across_[first + j] *= h.tau);
    });
    g.make(down_.data(), size);
    *block(r, r, 1, 1).data = down_[0];
    const T* const rest = h.v.data() + 1;
    multiply(r + 1, r, size - 1, size, g.v.data());
    finish(down_, g.tau, dot(across_, g.v), rest);
    subtract(r + 1, r, size - 1, size, {rest, across_.data()}, {down_.data(), g.v.data()});
  }

  // A = Hᴴ A H = A - v wᴴ - w vᴴ,  with  p = A v  and  w = tau (p - conj(tau) (vᴴ p) v / 2).
  void reflect_both_sides(const Reflector<T>& h, Index r) {
    const Index size = h.size(), cut = on_the_left(r, size) % size, rest = size - cut;
    const Block<T> upper = block(r, r, cut, cut), between = block(r + cut, r, rest, cut);
    const Block<T> lower = block(r + cut, r + cut, rest, rest);
    down_.assign(size, T(0));
    const T* const v = h.v.data();
    T* const w = down_.data();
    blas::hemv<T>(upper, v, w);
    blas::hemv<T>(lower, v + cut, w + cut);
    blas::gemv<T>(Trans::n, between, v, w + cut);
    blas::gemv<T>(Trans::c, between, v + cut, w);
    finish(down_, h.tau, conjugate(h.tau) * (std::real(dot(h.v, down_)) / 2), v);
    const blas::Outer<T> one{v, w}, other{w, v};
    blas::subtract_outers<T>(one, other, upper, true);
    blas::subtract_outers<T>(one.from(cut, cut), other.from(cut, cut), lower, true);
    blas::subtract_outers<T>(one.from(cut, 0), other.from(cut, 0), between);
  }

  BandShape shape_;
  Tile<T> left_, right_;
  Index border_;
  std::vector<T> down_, across_;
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
