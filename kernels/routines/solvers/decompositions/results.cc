#include "kernels/routines/solvers/decompositions/results.h"

#include <limits>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

ArraySpec spec_of_result(const Array& a, Index rows, Index cols, ElementType type) {
  return {.rows = rows, .cols = cols, .type = type, .tile_height = square_tiled(a).tile_height};
}

}  // namespace

void require_within(Flow& flow, std::string_view name, ElementType type, const Array& values,
                    std::string_view noun) {
  const double most =
      is_single(type) ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (norm(flow, values, Norm::max) > most) {
    throw invalid_input(name, " has ", noun, " that is too large for ", name_of(real_type(type)),
                        ": scale the matrix down");
  }
}

Array values_for(Flow& flow, const Array& a, ElementType type, const Array& values, std::string_view noun) {
  require_within(flow, a.name(), type, values, noun);
  ArraySpec spec = spec_of_result(a, values.rows(), 1, real_type(type));
  spec.dimensions = 1;
  return copy_as(flow, values, spec);
}

Array vectors_for(Flow& flow, const Array& a, const Array& vectors) {
  return conform(flow, vectors, spec_of_result(a, vectors.rows(), vectors.cols(), vectors.type()));
}

Array identity_for(Flow& flow, const Array& a, ElementType type, Index rows, Index cols) {
  Array identity = flow.create(spec_of_result(a, rows, cols, type));
  set_all(flow, identity, 0, 1);
  return identity;
}

}  // namespace tileyard
