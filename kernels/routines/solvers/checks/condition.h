// Condition estimates from a factorisation, and what the solvers make of them.
#pragma once

#include <functional>

#include "kernels/routines/solvers/factors/factors.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

// Waits for a lower bound of ‖M‖₁. `multiply` overwrites the column `x` with M x or Mᴴ x, once each a round.
double estimate_one_norm(Flow& flow, const Array& x, const std::function<void(Trans)>& multiply, int rounds);

// Waits for a lower bound of the 1-norm condition of the scaled matrix. Each round costs two solves with one
// column. One finds a matrix that is nearly singular; more sharpen the figure. Factors that are not finite
// give infinity, and a survey gives 1.
double estimate_condition(Flow& flow, const Factors& factors, const Scaling& scaling, int rounds = 1);

// The same for any kind of factors. `solve` overwrites `x`, a column of the matrix's order and type.
double estimate_condition(Flow& flow, const Array& x, const std::function<void(Trans)>& solve,
                          const Scaling& scaling, int rounds = 1);

// The condition beyond which a matrix of this order is singular to working precision.
double condition_limit(ElementType type, Index order);

// A matrix's condition, with what messages say of the matrix.
struct Conditioning {
  Conditioning(std::string_view matrix, ElementType elements, Index rows, double estimate)
      : name(matrix), type(elements), order(rows), condition(estimate) {}
  Conditioning(const Factors& factors)  // NOLINT(google-explicit-constructor)
      : Conditioning(factors.matrix.name(), factors.matrix.type(), factors.matrix.rows(),
                     factors.condition.real()) {}

  std::string_view name;
  ElementType type;
  Index order;
  double condition;
};

// Both report `condition`, with a `warning` if it leaves a solution few correct digits.
// Beyond the limit, the second fails with Reason::singular.
void report_condition(Flow& flow, Warnings& warnings, const Conditioning& a);
void require_regular(Flow& flow, Warnings& warnings, const Conditioning& a);

// "3.1e+17".
std::string roughly(double number);

}  // namespace tileyard
