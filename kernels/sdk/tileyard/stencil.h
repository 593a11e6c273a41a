// Kernels for the routine `stencil`, which sweeps one over an array and supplies each tile's surroundings.
//
//   void diffuse(Tile<double> u, Halo<double> halo, double rate) {
//     sweep(u, halo, [=](Neighbours<double> at) {
//       return at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0));
//     });
//   }
//   TILEYARD_KERNEL(diffuse, .parameters = "U, halo, rate=0.25");
//
// A workflow then says `stencil(U, diffuse, sweeps=100, p1=0.2)`.
#pragma once

#include <tileyard/kernel.h>

#include <algorithm>
#include <vector>

namespace tileyard {

// Where the elements around a `rows` x `cols` tile lie in its halo, which is a tile of `width` columns.
// Column d - 1 is the ring at distance d: the row above, from column -width to cols + width - 1, then the row
// below, then the column to the left, from row 0 to rows - 1, and then the column to the right.
struct HaloLayout {
  Index rows;
  Index cols;
  Index width;

  Index length() const { return 2 * (cols + 2 * width) + 2 * rows; }
  // The place in its column of the halo, and that column, for an (i, j) outside the tile.
  std::pair<Index, Index> find(Index i, Index j) const {
    const Index across = cols + 2 * width;
    if (i < 0) return {width + j, -1 - i};
    if (i >= rows) return {across + width + j, i - rows};
    if (j < 0) return {2 * across + i, -1 - j};
    return {2 * across + rows + i, j - cols};
  }
};

// The elements within width() of a tile, corners included. Those beyond the edge of the array are zero.
template <class T>
class Halo {
 public:
  explicit Halo(Tile<const T> ring) : ring_(ring) {}

  Index width() const { return ring_.cols(); }
  void require_around(const TileShape& u) const {
    if (ring_.rows() < HaloLayout{u.rows(), u.cols(), width()}.length()) {
      throw invalid_input("the halo does not fit the tile: run this kernel through the routine stencil");
    }
  }
  // Element (i, j), counted from the first element of `u`, and outside `u`.
  const T& around(const TileShape& u, Index i, Index j) const {
    const auto [place, column] = HaloLayout{u.rows(), u.cols(), width()}.find(i, j);
    return ring_(place, column);
  }

 private:
  Tile<const T> ring_;
};

// One element and those near it.
template <class T>
struct Neighbours {
  // The element `down` rows and `right` columns away. Neither may be further than the halo's width.
  T operator()(Index down, Index right) const { return centre[down + right * stride]; }

  const T* centre;
  Index stride;
  Index row, col;  // in the whole array, from 0
};

namespace detail {

template <class T>
struct KernelParameter<Halo<T>> {
  static std::string kind(bool generic) { return tile_kind<const T>("tile", generic); }
  static Halo<T> get(const ty_argument& argument) { return Halo<T>(Tile<const T>(*argument.tiles)); }
};

template <bool kInPlace, class T, class Update>
void sweep(Tile<T> u, Halo<T> halo, const Update& update) {
  halo.require_around(u);
  const Index w = halo.width();
  const Index stride = u.rows() + 2 * w;
  // A window of whole columns, halo included, slides over the tile and stays in the cache.
  const Index batch = std::max<Index>(16, 2 * w);
  std::vector<T> window(stride * (batch + 2 * w));
  const auto load = [&](Index j, T* column) {
    const bool inside = j >= 0 && j < u.cols();
    for (Index d = 1; d <= w; ++d) {
      column[-d] = halo.around(u, -d, j);
      column[u.rows() - 1 + d] = halo.around(u, u.rows() - 1 + d, j);
    }
    std::copy_n(inside ? u.column(j) : &halo.around(u, 0, j), u.rows(), column);
  };
  const Index row = u.first_row();
  const Index begin = std::max<Index>(w - row, 0);
  const Index end = std::min(u.rows(), u.array().rows - w - row);
  for (Index j = -w; j < w; ++j) load(j, &window[(w + j) * stride + w]);
  for (Index j = 0; j < u.cols(); ++j) {
    if (j > 0 && j % batch == 0) std::copy(window.begin() + batch * stride, window.end(), window.begin());
    T* column = &window[(w + j % batch) * stride + w];
    load(j + w, column + w * stride);
    const Index col = u.first_col() + j;
    if (col < w || col >= u.array().cols - w) continue;
    T* out = u.column(j);
    for (Index i = begin; i < end; ++i) {
      out[i] = update(Neighbours<T>{column + i, stride, row + i, col});
      if constexpr (kInPlace) column[i] = out[i];
    }
  }
}

}  // namespace detail

// Sets each element to update(its neighbours), all from the values before the sweep. The outer ring of the
// array, as wide as the halo, is the boundary and stays as it is.
template <class T, class Update>
void sweep(Tile<T> u, Halo<T> halo, const Update& update) {
  detail::sweep<false>(u, halo, update);
}

// The same, but down each column in turn, and each element sees the new values of those before it. Use it
// with order=gauss_seidel.
template <class T, class Update>
void sweep_in_place(Tile<T> u, Halo<T> halo, const Update& update) {
  detail::sweep<true>(u, halo, update);
}

}  // namespace tileyard
