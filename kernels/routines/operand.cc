#include "kernels/routines/operand.h"

#include "kernels/routines/basics/conform.h"

namespace tileyard {

TiledOperand::TiledOperand(Flow& flow, const Array& a, Trans trans, ElementType type, Index tile_height,
                           Index tile_width)
    : trans_(trans) {
  if (trans != Trans::n) std::swap(tile_height, tile_width);
  a_ = conform(flow, a, type, tile_height, tile_width);
  if (a_.structure() != Structure::symmetric) return;
  if (trans == Trans::t && is_complex(a.type())) {
    // This is conj(A), and BLAS cannot conjugate without transposing.
    ArraySpec spec = a_.spec();
    spec.structure = Structure::full;
    a_ = copy_as(flow, a_, spec);
  } else {
    trans_ = Trans::n;
  }
}

std::vector<Span> TiledOperand::sides(Index length, Index k) const {
  if (a_.structure() == Structure::full) return {{0, length}};
  return {{0, std::min(k, length)}, {k, std::min(k + 1, length)}, {k + 1, length}};
}

bool TiledOperand::stays_for(const Array& target) const {
  if (a_.distribution() == Distribution::replicated || target.distribution() == Distribution::replicated) {
    return false;
  }
  return 4 * target.height(0) * target.width(0) <= a_.height(0) * a_.width(0);
}

}  // namespace tileyard
