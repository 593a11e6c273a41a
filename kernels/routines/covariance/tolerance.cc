#include "kernels/routines/covariance/tolerance.h"

#include <cmath>

#include "kernels/routines/covariance/compression.h"
#include "kernels/routines/covariance/sweeps.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/elements/norm.h"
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
constexpr double kFewDigits = 0.05;
constexpr int kInverseSteps = 2;

double rounding_of(ElementType type) { return is_single(type) ? 0x1p-23 : 0x1p-52; }

// Below it, every tile is as exact as its type allows.
double finest_error(const Matrix& a, double norm) { return rounding_of(a.type) * norm / 100; }

Error not_positive(const Matrix& a) {
  return {Reason::not_positive_definite,
          concat(a.name, " is not positive definite in ", name_of(a.type), ": give it a larger nugget")};
}

Error out_of_reach(const Matrix& a, double error) {
  return invalid_input("rounding in ", name_of(a.type), " leaves ", a.name, " an error of ", roughly(error),
                       ", which is more than tol = ", a.tol);
}

// That of a tile on the diagonal is no less than the matrix's, and about the same if the points lie evenly.
double least_of_a_tile(Flow& flow, const Matrix& a) {
  const Array least = flow.create({.rows = 1, .cols = 1});
  a.model.call(flow, {}, tile::least_eigenvalue, a.rows.sorted(0, 0), a.rows.sorted(0, 0), least(0, 0));
  return flow.read(least, 0, 0, HUGE_VAL);
}

// By inverse iteration.
double least_of_factor(Flow& flow, const Matrix& l, double at_most) {
  Array x = new_side(flow, l.rows, 1, ElementType::float64);
  fill(flow, InPlace(x), Pattern::normal, 3);
  double size = norm(flow, x, Norm::fro);
  for (int step = 0; step < kInverseSteps; ++step) {
    x = flow.invoke("divide", {x, size}).array();
    solve_in_place(flow, l, x);
    size = norm(flow, x, Norm::fro);
  }
  return std::isfinite(size) ? std::min(at_most, 1 / size) : 0;
}

void report_solve_error(Flow& flow, Warnings& warnings, const Matrix& l) {
  const double error = l.finding("solve_error");
  flow.report("condition", l.finding("condition"));
  flow.report("solve_error", error);
  if (error < kFewDigits || flow.surveying()) return;
  warnings.add("The condition of ", l.name, " is about ", roughly(l.finding("condition")),
               ", so with tol = ", l.tol,
               error < 1 ? concat(" a solution may be wrong by ", roughly(error), " of its size.")
                         : " its factor is good for samples, but not for solves.");
}

}  // namespace

void require_tolerance(double tol, ElementType type) {
  const double least = kLeastRoundings * rounding_of(type);
  if (!(tol > 0 && tol < 1)) throw invalid_input("tol must lie between 0 and 1, not ", tol);
  if (tol < least) {
    throw invalid_input("tol = ", tol, " is below the rounding of ", name_of(type), ": it must be at least ",
                        roughly(least * 1.05), is_single(type) ? ", or the points must be float64" : "");
  }
}

Matrix with_tiles(Flow& flow, Warnings& warnings, Matrix a) {
  if (!a.tiles.empty()) return a;
  const double norm = gauge(flow, a);
  for (double allowed = kErrorShare * a.tol * norm;; allowed *= kAfterCheck) {
    Compression compression(flow, a, allowed);
    const double error = compression.check();
    if (error <= a.tol) {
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
  if (nugget > 0 && a.tol * norm >= least) {
    throw invalid_input(
        "tol = ", a.tol, " is too loose beside the nugget ", nugget, ": the condition of ", a.name,
        " is about ", roughly(norm / least),
        ", so a solution would have no correct digit. Use tol = ", roughly(least / norm / 100), " or less",
        is_single(a.type) ? " and float64" : "", ", or a larger nugget");
  }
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
      const double lowest = least_of_factor(flow, a, least);
      compression.report(warnings);
      a.findings.emplace_back("logdet", 2 * compression.log_diagonal());
      a.findings.emplace_back("condition", std::max(norm / lowest, 1.0));
      a.findings.emplace_back("solve_error", error * compression.norm() / lowest);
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

void require_solvable(Flow& flow, Warnings& warnings, const Matrix& l) {
  if (l.finding("solve_error") < 1) return report_solve_error(flow, warnings, l);
  throw Error(Reason::singular,
              concat("the condition of ", l.name, " is about ", roughly(l.finding("condition")),
                     " and its factor has an error of ", roughly(l.finding("error")),
                     ", so the result might have no correct digit: use a smaller tol, or a larger nugget"));
}

}  // namespace tileyard::compressed
