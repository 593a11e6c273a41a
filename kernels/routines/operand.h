// op(A) as a matrix of tiles, whichever of them A stores.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

class TiledOperand {
 public:
  // A stored tile, and what to do to it.
  struct Part {
    ty_tile_range tile;
    Trans trans;
  };

  // Copies `a` unless it has this type, and op(A) these tiles.
  TiledOperand(Flow& flow, const Array& a, Trans trans, ElementType type, Index tile_height,
               Index tile_width);

  Index tile_cols() const { return trans_ == Trans::n ? a_.tile_cols() : a_.tile_rows(); }
  bool is_zero(Index i, Index j) const {
    return a_.structure() != Structure::symmetric &&
           !(trans_ == Trans::n ? a_.stores(i, j) : a_.stores(j, i));
  }
  // Tile (i, j) of op(A), which is not zero.
  Part operator()(Index i, Index j) const {
    if (trans_ != Trans::n) return {a_(j, i), trans_};
    return a_.stores(i, j) ? Part{a_(i, j), Trans::n} : Part{a_(j, i), Trans::c};
  }

  // The same for a loop, whose tiles (i, j) all lie on the side of the diagonal that (row, col) does.
  struct Parts {
    RunningTiles tiles;
    Trans trans;
  };
  Parts operator()(Running i, Running j, Index row, Index col) const {
    const Trans trans = (*this)(row, col).trans;
    return {trans == Trans::n ? a_(i, j) : a_(j, i), trans};
  }
  // Cuts a row or a column of tiles, which meets the diagonal at `k`, into spans that lie on one side of it.
  std::vector<Span> sides(Index length, Index k) const;

  // For a task that reads these tiles and writes one of `target`. If the target's tiles are much the smaller,
  // as in a product with a vector, they travel and the matrix stays.
  RunningTiles place(const RunningTiles& tiles, const Array& target) const {
    return stays_for(target) ? tiles : RunningTiles();
  }

 private:
  bool stays_for(const Array& target) const;

  Array a_;
  Trans trans_;
};

inline Index rows_of(const Array& a, Trans trans) { return trans == Trans::n ? a.rows() : a.cols(); }
inline Index cols_of(const Array& a, Trans trans) { return trans == Trans::n ? a.cols() : a.rows(); }
inline Index tile_height_of(const Array& a, Trans trans) {
  return trans == Trans::n ? a.tile_height() : a.tile_width();
}
inline Index tile_width_of(const Array& a, Trans trans) {
  return trans == Trans::n ? a.tile_width() : a.tile_height();
}

}  // namespace tileyard
