#include "kernels/routines/solvers/checks/rank.h"

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

// The power method on Mᴴ M, where `multiply(x, trans)` gives op(M) x and may reuse x.
template <class Multiply>
double estimate_two_norm(Flow& flow, const Array& r, const Multiply& multiply) {
  Array x = flow.create(spec_beside(r, r.rows(), 1, r.type()));
  fill(flow, InPlace(x), Pattern::normal, 0);
  double length = norm(flow, x, Norm::fro);
  for (const Trans trans : {Trans::n, Trans::c, Trans::n}) {
    for (Index i = 0; i < x.tile_rows(); ++i) flow.call(tile::scal, x(i, 0), 1 / length);
    x = multiply(x, trans);
    length = norm(flow, x, Norm::fro);
    if (!std::isfinite(length)) return HUGE_VAL;
  }
  return length;
}

// Of M = R D⁻¹, with the lengths of the columns in D.
double estimate_scaled_condition(Flow& flow, const Array& r) {
  const Array lengths = column_norms(flow, r);
  const double forward = estimate_two_norm(flow, r, [&](const Array& x, Trans trans) {
    if (trans == Trans::n) scale_rows(flow, lengths, Scale::divide, x);
    Array y = matmul(flow, r, x, trans);
    if (trans != Trans::n) scale_rows(flow, lengths, Scale::divide, y);
    return y;
  });
  const double backward = estimate_two_norm(flow, r, [&](const Array& given, Trans trans) {
    const auto solve = [&](const Array& b) {
      Array x = copy_as(flow, b, b.spec());
      if (trans != Trans::n) scale_rows(flow, lengths, Scale::multiply, x);
      solve_triangular_in_place(flow, r, x, Uplo::upper, trans);
      if (trans == Trans::n) scale_rows(flow, lengths, Scale::multiply, x);
      return x;
    };
    return map_within_range(flow, given, solve).x;
  });
  return std::max(forward * backward, 1.0);
}

}  // namespace

// A sum down a tile's column may round the same way at every step, as that of a constant does. So in a tall
// tile, a dependent column can come out much more than a few ε away from the others: up to about ε for every
// 160 rows with OpenBLAS's AVX-512 kernels, which do not sum a narrow product in blocks.
double suspect_condition(const Reflectors& q) {
  const auto height = static_cast<double>(std::min(q.v.rows(), q.v.tile_height()));
  return 1 / (std::max(80.0, height / 32) * epsilon(q.v.type()));
}

double scaled_condition(Flow& flow, const Array& r) {
  if (first_zero_on_diagonal(flow, r) != 0) return HUGE_VAL;
  return r.rows() > 0 ? estimate_scaled_condition(flow, r) : 1;
}

}  // namespace tileyard
