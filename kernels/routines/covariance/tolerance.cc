#include "kernels/routines/covariance/tolerance.h"

#include <cmath>

#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/covariance/compression.h"
#include "kernels/routines/covariance/conditioning.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/tile/low_rank/handles.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::compressed {
namespace {

// Of tol ‖K‖₂, for the tiles. The rest covers the chance in that norm's estimate and in theirs.
constexpr double kErrorShare = 0.7;
constexpr double kLeastRoundings = 32;
// How much less a new attempt allows: after a breakdown, and after a check that has failed.
constexpr double kAfterBreakdown = 1e-3;
constexpr double kAfterCheck = 0.1;

double rounding_of(ElementType type) { return is_single(type) ? 0x1p-23 : 0x1p-52; }

// Below it, every tile is as exact as its type allows.
double finest_error(const Matrix& a, double norm) { return rounding_of(a.type) * norm / 100; }

Error not_positive(const Matrix& a) {
  return {Reason::not_positive_definite,
          concat(a.name, " is not positive definite in ", name_of(a.type), ": give it a larger nugget")};
}

Error out_of_reach(const Matrix& a, double error) {
  return invalid_input("in ", name_of(a.type), ", the error of ", a.describe(), " stays at ", roughly(error),
                       ", which is more than tol = ", a.tol, ": use a larger tol, or a variance nearer to 1");
}

// That of a tile on the diagonal is no less than the matrix's, and about the same if the points lie evenly.
double least_of_a_tile(Flow& flow, const Matrix& a) {
  const Array least = flow.create({.rows = 1, .cols = 1});
  a.model.call(flow, {}, tile::least_eigenvalue, a.rows.sorted(0, 0), a.rows.sorted(0, 0), least(0, 0));
  return flow.read(least, 0, 0, HUGE_VAL);
}

Error too_loose(const Matrix& a, double condition) {
  const double enough = 0.01 / condition;
  return invalid_input(
      "tol = ", a.tol, " is too loose beside the nugget ", a.model.nugget, ": the condition of ", a.name,
      " is about ", roughly(condition), ", so a solution would have no correct digit. Use a larger nugget",
      enough > 2 * kLeastRoundings * rounding_of(a.type) ? concat(", or tol = ", roughly(enough))
      : is_single(a.type)                                ? ", or float64 and a smaller tol"
                                                         : "");
}

// Whether the error is at the lower end of the type's range, where no arithmetic could keep it.
bool underflows(const Matrix& a, double error) {
  const double least = is_single(a.type) ? 0x1p-126 : 0x1p-1022;
  return error <=
         16 * least * std::sqrt(static_cast<double>(a.rows.count()) * static_cast<double>(a.cols.count()));
}

}  // namespace

void require_tolerance(double tol, ElementType type) {
  const double least = kLeastRoundings * rounding_of(type);
  if (!(tol > 0 && tol < 1)) throw invalid_input("tol must lie between 0 and 1, not ", tol);
  if (tol < least) {
    throw invalid_input("tol = ", tol, " is below the rounding of ", name_of(type), ": it must be at least ",
                        roughly(least * 1.02), is_single(type) ? ", or the points must be float64" : "");
  }
}

Matrix with_tiles(Flow& flow, Warnings& warnings, Matrix a) {
  if (!a.tiles.empty()) return a;
  const double norm = gauge(flow, a);
  for (double allowed = kErrorShare * a.tol * norm;; allowed *= kAfterCheck) {
    Compression compression(flow, a, allowed);
    const double error = compression.check();
    if (error <= a.tol || underflows(a, error * compression.norm())) {
      compression.report(warnings);
      return a;
    }
    if (allowed <= finest_error(a, norm)) throw out_of_reach(a, error);
  }
}

// L Lᵀ = K - E, which is positive definite if ‖E‖ is below the least eigenvalue of K.
Matrix factor_of(Flow& flow, Warnings& warnings, Matrix a, std::string_view purpose) {
  if (a.is_factor) return a;
  if (!a.symmetric)
    throw invalid_input(purpose, " needs the covariance of one set of points, but ", a.describe(),
                        " is between two");
  const double norm = gauge(flow, a), least = least_of_a_tile(flow, a), nugget = a.model.nugget;
  if (least == 0) throw not_positive(a);
  if (nugget > 0 && a.tol * norm >= least) throw too_loose(a, norm / least);
  if (nugget == 0) mark_counts_as_estimate(flow);  // a breakdown is likely then
  a.is_factor = true;
  for (double allowed = std::min(kErrorShare * a.tol * norm, least / 2);;) {
    Compression compression(flow, a, allowed);
    const bool finest = allowed <= finest_error(a, norm);
    if (compression.has_broken_down()) {
      if (finest) throw not_positive(a);
      allowed *= kAfterBreakdown;
      continue;
    }
    const double error = compression.check();
    if (error <= a.tol) {
      compression.report(warnings);
      a.findings.emplace_back("logdet", 2 * compression.log_diagonal());
      judge(flow, a, {least, norm}, error * compression.norm());
      if (purpose == "cho_factor") report_solve_error(flow, warnings, a);
      return a;
    }
    if (finest) throw out_of_reach(a, error);
    allowed *= kAfterCheck;
  }
}

Matrix divided(Flow& flow, Matrix a, const Matrix& l) {
  a.type = l.type;
  const Compression compression(flow, a, kErrorShare * a.tol * gauge(flow, a), &l);
  return a;
}

}  // namespace tileyard::compressed
