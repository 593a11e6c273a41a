#include "kernels/routines/solvers/checks/condition.h"

#include <cmath>
#include <iomanip>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {

// Hager's ascent on ‖M x‖₁. A round:  y = M x,  z = Mᴴ sign(y),  x = the unit vector of the largest |z|.
// Both ‖y‖₁ and ‖z‖∞ are at most ‖M‖₁.
double estimate_one_norm(Flow& flow, const Array& x, const std::function<void(Trans)>& multiply, int rounds) {
  if (x.rows() == 0) return 0;
  const Array estimate = flow.create({.rows = 1, .cols = 1});
  const auto step = [&](EstimateStep which) {
    flow.call(tile::estimate_step, x(all_rows(x), 0), estimate(0, 0), which);
  };
  const auto product = [&](Trans trans) {
    map_within_range(flow, copy_as(flow, x, x.spec()), [&](const Array& probe) {
      assign(flow, probe, x);
      multiply(trans);
      return x;
    });
  };
  step(EstimateStep::start);
  for (int round = 0; round < rounds; ++round) {
    product(Trans::n);
    step(EstimateStep::sign);
    product(Trans::c);
    step(EstimateStep::peak);
  }
  return flow.read(estimate, 0, 0, 1.0);
}

// With Â⁻¹ = diag(cols) A⁻¹ diag(rows).
double estimate_condition(Flow& flow, const Array& x, const std::function<void(Trans)>& solve,
                          const Scaling& scaling, int rounds) {
  if (x.rows() == 0) return 1;
  const auto multiply = [&](Trans trans) {
    scale_rows(flow, trans == Trans::n ? scaling.rows : scaling.cols, Scale::multiply, x);
    solve(trans);
    scale_rows(flow, trans == Trans::n ? scaling.cols : scaling.rows, Scale::multiply, x);
  };
  const double condition = scaling.norm * estimate_one_norm(flow, x, multiply, rounds);
  if (flow.surveying()) return 1;
  return std::isnan(condition) ? HUGE_VAL : std::max(condition, 1.0);
}

double estimate_condition(Flow& flow, const Factors& factors, const Scaling& scaling, int rounds) {
  const Array& a = factors.matrix;
  const Array x = flow.create(spec_beside(a, a.rows(), 1, a.type()));
  return estimate_condition(
      flow, x, [&](Trans trans) { solve_in_place(flow, factors, x, trans); }, scaling, rounds);
}

// LAPACK's limit is 2 / ε at every order. But the 1-norm condition of a dense matrix exceeds its 2-norm
// condition by about √n, so that limit would pass small singular matrices and refuse large solvable ones.
double condition_limit(ElementType type, Index order) {
  return std::max(4.0, std::sqrt(static_cast<double>(order))) / (8 * epsilon(type));
}

void report_condition(Flow& flow, Warnings& warnings, const Conditioning& a) {
  const double condition = a.condition;
  flow.report("condition", condition);
  if (std::isinf(condition)) {
    warnings.add(a.name, " is singular, so its factors cannot be solved with.");
  } else if (condition > condition_limit(a.type, a.order) / 10) {
    warnings.add(a.name, " is nearly singular in ", name_of(a.type), ": its condition number is about ",
                 roughly(condition), ", so a solution may have few correct digits.");
  }
}

void require_regular(Flow& flow, Warnings& warnings, const Conditioning& a) {
  const double condition = a.condition;
  if (condition > condition_limit(a.type, a.order)) {
    throw Error(
        Reason::singular,
        concat(a.name, " is singular to working precision: its condition number is about ",
               roughly(condition), ", which leaves no correct digit in ", name_of(a.type),
               is_single(a.type) ? ". Regularise it, or work in double precision." : ". Regularise it."));
  }
  report_condition(flow, warnings, a);
}

std::string roughly(double number) { return concat(std::setprecision(2), number); }

}  // namespace tileyard
