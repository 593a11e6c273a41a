#include "kernels/routines/solvers/inputs/operands.h"

#include <limits>

#include "kernels/routines/basics/conform.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {

ArraySpec working_spec(const Array& a) {
  ArraySpec spec = square_tiled(a);
  spec.structure = Structure::full;
  spec.dimensions = 2;
  if (spec.distribution == Distribution::replicated || spec.distribution == Distribution::blocks) {
    spec.distribution = Distribution::block_cyclic;
    spec.grid_rows = spec.grid_cols = 0;
  }
  return spec;
}

Array working_copy(Flow& flow, const Array& a, const ArraySpec& spec, bool overwrite) {
  return overwrite && suits(a, spec) ? a : copy_as(flow, a, spec);
}

bool is_given_up(const Value& overwrite, const Array& a, const Array& b) {
  if (overwrite.empty()) return false;
  if (!overwrite.is_integer()) throw invalid_input("overwrite must be true or false");
  return overwrite.integer() != 0 && &a.info() != &b.info();
}

ArraySpec spec_beside(const Array& a, Index rows, Index cols, ElementType type) {
  return {.rows = rows,
          .cols = cols,
          .type = type,
          .tile_height = a.tile_height(),
          .tile_width = a.tile_height(),
          .name = std::string(a.name())};
}

Array solution_from(Flow& flow, const Array& a, const Array& b) {
  ArraySpec spec = spec_beside(a, b.rows(), b.cols(), floating(a.type(), b.type()));
  spec.dimensions = b.info().dimensions;
  spec.name = b.name();
  return copy_as(flow, b, spec);
}

Array padded_with_identity(Flow& flow, const Array& a, const ArraySpec& spec) {
  Array padded = flow.create(spec);
  set_all(flow, padded, 0, spec.cols > a.cols() ? 1 : 0);
  flow.call_each(stored_tiles(a), tile::store_block, a(kI, kJ), padded(kI, kJ));
  return padded;
}

Array zero_vector(Flow& flow, Index size, Index tile_height) {
  Array zeros = flow.create({.rows = size, .cols = 1, .tile_height = tile_height, .dimensions = 1});
  set_all(flow, zeros);
  return zeros;
}

double epsilon(ElementType type) {
  return is_single(type) ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace tileyard
