// Products with the short, staggered reflectors that chase a band's bulges. Blocks of them are
// parallelograms, on which BLAS would do twice the flops, so they are applied four at a time in registers.
#pragma once

#include <span>

#include "kernels/tile/shapes/block.h"

namespace tileyard::blas {

// The reflector of sweep s and step t covers `band` rows from 1 + s + t band on.
struct Sweeps {
  // A quad is one step of four sweeps in a row, as I - V T Vᴴ: V's rows, and then T's.
  static constexpr Index kQuad = 4;

  Index quad_rows() const { return band + kQuad - 1; }
  Index quad_size() const { return kQuad * (quad_rows() + kQuad); }
  Index size() const { return sweeps / kQuad * steps * quad_size(); }
  // They lie in the order of their use.
  Index offset(Index sweep, Index step) const {
    return ((step + 1) * sweeps - sweep - kQuad) / kQuad * quad_size();
  }
  Index rows() const { return sweeps + steps * band; }

  Index band, sweeps, steps;  // the sweeps are whole quads
};

// Z = Q Z, where Z lies in blocks one above the other. Rows beyond those count as zero.
template <class T>
void apply_sweeps(const Sweeps& shape, const T* quads, std::span<const Block<T>> z);

}  // namespace tileyard::blas
