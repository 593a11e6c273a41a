// The exchange behind stencils. Each tile keeps its four edges in a small tile of its own, and only those
// move. Column d of that tile has the rows and the columns at depth d: top, bottom, left and right, in that
// order.
#include <tileyard/stencil.h>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class F>
void with_tile(const Tile<void>& any, const F& f) {
  with_type(any.type(), [&]<class T>() { f(any.as<T>()); });
}

void save_edges(Tile<const void> any, Tile<void> into) {
  with_tile(into, [&]<class T>(Tile<T> edges) {
    const Tile<const T> u = any.as<T>();
    const Index rows = u.rows();
    const Index cols = u.cols();
    for (Index d = 0; d < edges.cols(); ++d) {
      T* out = edges.column(d);
      for (Index j = 0; j < cols && d < rows; ++j) {
        out[j] = u(d, j);
        out[cols + j] = u(rows - 1 - d, j);
      }
      if (d >= cols) continue;
      std::copy_n(u.column(d), rows, out + 2 * cols);
      std::copy_n(u.column(cols - 1 - d), rows, out + 2 * cols + rows);
    }
  });
}

double inspect_save(TileShape u, TileShape edges) {
  require_fit(edges.rows() >= 2 * (u.rows() + u.cols()));
  return 0;
}

// Where a tile of `u`'s array lies in that array's grid, and the shapes of the tiles around it.
struct Surroundings {
  explicit Surroundings(const TileShape& u)
      : array(u.array()),
        i(u.first_row() / array.tile_height),
        j(u.first_col() / array.tile_width),
        first_i(std::max<Index>(i - 1, 0)),
        first_j(std::max<Index>(j - 1, 0)) {}

  Index height(Index p) const { return std::min(array.tile_height, array.rows - p * array.tile_height); }
  Index width(Index q) const { return std::min(array.tile_width, array.cols - q * array.tile_width); }

  const ty_array& array;
  Index i, j, first_i, first_j;
};

// Copies to the halo of `u` what it needs of tile (p, q).
template <class T>
void take_from(Tile<const T> edges, Index p, Index q, const TileShape& u, Tile<T> halo) {
  const Surroundings at(u);
  const HaloLayout layout{u.rows(), u.cols(), halo.cols()};
  const Index rows = at.height(p);
  const Index cols = at.width(q);
  // The neighbour's first element, counted from that of `u`.
  const Index top = (p - at.i) * at.array.tile_height;
  const Index left = (q - at.j) * at.array.tile_width;
  const Index first_row = std::max(top, -layout.width);
  const Index last_row = std::min(top + rows, u.rows() + layout.width);
  const Index first_col = std::max(left, -layout.width);
  const Index last_col = std::min(left + cols, u.cols() + layout.width);
  const auto place = [&](Index i, Index j) {
    const auto [row, col] = layout.find(i, j);
    return &halo(row, col);
  };
  for (Index i = first_row; p != at.i && i < last_row; ++i) {
    const T* row = p > at.i ? edges.column(i - top) : edges.column(-1 - i) + cols;
    std::copy(row + (first_col - left), row + (last_col - left), place(i, first_col));
  }
  for (Index j = first_col; p == at.i && q != at.j && j < last_col; ++j) {
    std::copy_n((q > at.j ? edges.column(j - left) : edges.column(-1 - j) + rows) + 2 * cols, rows,
                place(0, j));
  }
}

// `edges` are those of the tile and of its up to eight neighbours. Of `u`, only the shape and place are used.
void gather_halo(Tile<const void> u, Tiles<const void> edges, Tile<void> into) {
  const Surroundings at(u);
  with_tile(into, [&]<class T>(Tile<T> halo) {
    std::fill(halo.begin(), halo.end(), T(0));
    for (Index q = 0; q < edges.tile_cols(); ++q) {
      for (Index p = 0; p < edges.tile_rows(); ++p) {
        take_from(edges(p, q).as<T>(), at.first_i + p, at.first_j + q, u, halo);
      }
    }
  });
}

double inspect_gather(TileShape u, TileShapes edges, TileShape halo) {
  const Surroundings at(u);
  require_fit(halo.rows() >= HaloLayout{u.rows(), u.cols(), halo.cols()}.length());
  require_fit(at.first_i + edges.tile_rows() == std::min(at.i + 2, at.array.tile_rows));
  require_fit(at.first_j + edges.tile_cols() == std::min(at.j + 2, at.array.tile_cols));
  for (Index k = 0; k < edges.size(); ++k) {
    require_fit(edges[k].cols() == halo.cols() && edges[k].rows() >= 2 * (at.height(0) + at.width(0)));
  }
  return 0;
}

TILEYARD_KERNEL(save_edges, .parameters = "U, edges",
                .summary = "Copies the four edges of a tile, for stencil.",
                .inspect = inspector<inspect_save>);
TILEYARD_KERNEL(gather_halo, .parameters = "U, edges, halo",
                .summary = "Builds the halo of a tile from the edges around it, for stencil.",
                .inspect = inspector<inspect_gather>);

}  // namespace
}  // namespace tileyard
