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

  // For a task that reads tile (i, j) and writes a tile of `target`. If the target's tiles are much the
  // smaller, as in a product with a vector, they travel and the matrix stays.
  CallOptions options(Index i, Index j, const Array& target, Index priority = 0) const {
    return {.priority = priority, .place = stays_for(target) ? (*this)(i, j).tile : ty_tile_range{}};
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
