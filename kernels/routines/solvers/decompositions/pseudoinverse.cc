#include "kernels/routines/solvers/decompositions/pseudoinverse.h"

#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/decompositions/eigh.h"
#include "kernels/routines/solvers/decompositions/results.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/warnings.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel count_above("count_above");
constinit const Kernel divide_by_values("divide_by_values");

}  // namespace

double tolerance_of(const Value& given, double otherwise, std::string_view name) {
  if (given.empty()) return otherwise;
  if (!given.is_number() || given.is_complex() || !(given.real() >= 0))
    throw invalid_input(name, " must be a number of 0 or more");
  return given.real();
}

Triplets triplets_for(Flow& flow, const Array& a) {
  Triplets found = singular_triplets(flow, a, Vectors::economic);
  for (Array* side : {&found.left, &found.right}) *side = vectors_for(flow, a, *side);
  return found;
}

Truncated::Truncated(Flow& flow, Triplets triplets, double rtol, double atol)
    : flow_(flow), triplets_(std::move(triplets)) {
  const Array& values = triplets_.values;
  const double largest = norm(flow, values, Norm::max);
  if (std::isinf(largest))
    throw invalid_input("the matrix has a singular value that is too large for float64: scale it down");
  cutoff_ = atol + (largest > 0 ? rtol * largest : 0);
  rank_ = static_cast<Index>(reduce(flow, values, Fold::sum, static_cast<double>(values.rows()),
                                    [&](const Loop& loop, RunningTiles out) {
                                      flow.call_each(loop, count_above, values(kI, 0), out, cutoff_);
                                    }));
}

void Truncated::divide(const Array& x, bool rows) const {
  const Array values =
      conform(flow_, triplets_.values, ElementType::float64, rows ? x.tile_height() : x.tile_width(), 0);
  flow_.call_each(stored_tiles(x), divide_by_values, values(rows ? kI : kJ, 0), x(kI, kJ), cutoff_, rows);
}

Array Truncated::inverse(const ArraySpec& spec) const {
  const Array &left = triplets_.left, &right = triplets_.right;
  const Array scaled = &left.info() == &right.info() ? copy_as(flow_, right, right.spec()) : right;
  divide(scaled, false);
  Array x = flow_.create(spec);
  multiply_add(flow_, 1, scaled, Trans::n, left, Trans::c, 0, x);
  return x;
}

Array Truncated::solve(const Array& b, bool adjoint) const {
  const Array coefficients = matmul(flow_, adjoint ? triplets_.right : triplets_.left, b, Trans::c);
  divide(coefficients, true);
  return matmul(flow_, adjoint ? triplets_.left : triplets_.right, coefficients);
}

namespace {

Truncated truncated(Flow& flow, const Array& a, bool hermitian, bool with_vectors, double rtol, double atol,
                    bool check, std::string_view purpose) {
  Triplets found;
  if (hermitian) {
    StandardForm form(flow, a, {}, Pencil::a_over_b, check, purpose);
    if (a.rows() > 0) {
      Eigenpairs pairs =
          eigenpairs(flow, a, form, with_vectors, [&](const Decomposition&) { return Choice{0, a.rows()}; });
      found.values = pairs.values;
      if (with_vectors) found.left = found.right = vectors_for(flow, a, pairs.vectors);
    }
  }
  if (found.values.empty())
    found = with_vectors ? triplets_for(flow, a) : singular_triplets(flow, a, Vectors::none);
  return {flow, std::move(found), rtol, tolerance_of(atol, 0, "atol")};
}

double usual_rtol(const Array& a) {
  return static_cast<double>(std::max(a.rows(), a.cols())) * epsilon(floating(a.type()));
}

Array pseudoinverse(Flow& flow, const Array& a, bool hermitian, const Value& rtol, double atol, bool check) {
  const Truncated kept =
      truncated(flow, a, hermitian, true, tolerance_of(rtol, usual_rtol(a), "rtol"), atol, check, "pinvh");
  flow.report("rank", kept.rank());
  Array x = kept.inverse({.rows = a.cols(),
                          .cols = a.rows(),
                          .type = floating(a.type()),
                          .tile_height = square_tiled(a).tile_height,
                          .structure = hermitian ? Structure::symmetric : Structure::full});
  Warnings warnings(flow);
  warn_unless_finite(flow, warnings, a.name(), x);
  return x;
}

Array pinv(Flow& flow, const Array& a, const Value& rtol, double atol) {
  return pseudoinverse(flow, a, false, rtol, atol, true);
}

Array pinvh(Flow& flow, const Array& a, const Value& rtol, double atol, bool check) {
  return pseudoinverse(flow, a, true, rtol, atol, check);
}

Index matrix_rank(Flow& flow, const Array& a, const Value& rtol, double atol, bool hermitian, bool check) {
  const double relative = tolerance_of(rtol, atol > 0 ? 0 : usual_rtol(a), "rtol");
  return truncated(flow, a, hermitian, false, relative, atol, check, "matrix_rank").rank();
}

constexpr RoutineCommand::Help kRtol{
    "rtol",
    "Values up to this times the largest count as zero. Default: the longer side times the precision."};
constexpr RoutineCommand::Help kAtol{"atol", "Added to that bound."};

TILEYARD_ROUTINE(pinv, .parameters = "A, rtol=none, atol=0", .summary = "The pseudoinverse of any matrix.");
TILEYARD_COMMAND(pinv, .parameters = {{"A", "The matrix."}, kRtol, kAtol}, .examples = {"A.npy -o X.npy"});
TILEYARD_ROUTINE(pinvh, .parameters = "A, rtol=none, atol=0, check=true",
                 .summary = "The pseudoinverse of a Hermitian matrix.");
TILEYARD_COMMAND(pinvh, .parameters = {{"A", "The matrix."}, kRtol, kAtol}, .examples = {"K.npy -o X.npy"});
TILEYARD_ROUTINE(matrix_rank, .parameters = "A, rtol=none, atol=0, hermitian=false, check=true",
                 .summary = "The number of singular values that are not negligible.");
TILEYARD_COMMAND(matrix_rank,
                 .parameters = {{"A", "The matrix."},
                                kRtol,
                                kAtol,
                                {"hermitian", "Use its eigenvalues, which is faster."}},
                 .examples = {"design.csv"});

}  // namespace
}  // namespace tileyard
