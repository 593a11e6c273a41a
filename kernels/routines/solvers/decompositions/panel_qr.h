// The QR factorisation of one narrow panel after another, each as a single block of reflectors.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The routine's flow owns it. What it gives lasts until the next panel.
class PanelQr {
 public:
  // Panels are up to `width` columns of `a`, or with `adjoint` of its adjoint. The width divides the tile
  // size.
  PanelQr(Flow& flow, Array a, Index width, bool adjoint);

  // The `count` columns from `line` on, from row `first` down, become (I - V T Vᴴ) [R; 0]. The matrix is only
  // read.
  void factor(Index first, Index line, Index count);

  // One tile wide, and zero above the panel in the tile where that begins.
  const Array& v() const { return v_; }
  ty_tile_range t() const { return small_(0, 0); }
  ty_tile_range r() const { return small_(1, 0); }

 private:
  Flow& flow_;
  Array a_;
  bool adjoint_;
  Array v_;
  Array leaves_, nodes_;  // a triangle for each tile of V, and for each group of them
  Array small_;           // T, R and the LU factors
};

}  // namespace tileyard
