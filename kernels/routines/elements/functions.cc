// Functions of each element of an array, or of one number.
#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/tile/elementwise/operation.h"

namespace tileyard {
namespace {

constinit const Kernel unary("unary");

bool needs_floating(Unary op) { return op >= Unary::sqrt && op <= Unary::tanh; }

template <class T>
Value apply(Unary op, T x) {
  return with_operation<T>(op, [&](const auto& f) { return Value(f(x)); });
}

// Whether the result can store the same triangle as `a`.
bool keeps_structure(Unary op, const Array& a) {
  if (a.structure() != Structure::symmetric) return apply(op, 0.0).real() == 0;
  // The others can give an imaginary part of -0 above the diagonal, where a mirror image has +0. That sign
  // picks the branch of a later function.
  return !is_complex(a.type()) || op == Unary::abs || op == Unary::real;
}

Value elementwise(Flow& flow, Unary op, const Value& operand) {
  if (operand.is_complex()) return apply(op, operand.complex());
  if (operand.is_integer() && !needs_floating(op)) return apply(op, operand.integer());
  if (operand.is_number()) return apply(op, operand.real());
  const Array a = operand.array();
  ArraySpec spec = a.spec();
  spec.name.clear();
  if (needs_floating(op)) spec.type = floating(a.type());
  if (!keeps_structure(op, a)) spec.structure = Structure::full;
  const Array x = conform(flow, a, spec);
  if (op == Unary::abs || op == Unary::real || op == Unary::imag) spec.type = real_type(a.type());
  Array y = flow.create(spec);
  flow.call_each(stored_tiles(y), unary, x(kI, kJ), y(kI, kJ), op);
  return y;
}

Value negative(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::negative, a); }
Value abs(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::abs, a); }
Value sqrt(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::sqrt, a); }
Value exp(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::exp, a); }
Value log(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::log, a); }
Value sin(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::sin, a); }
Value cos(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::cos, a); }
Value tanh(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::tanh, a); }
Value conj(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::conj, a); }
Value real(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::real, a); }
Value imag(Flow& flow, const NdValue& a) { return elementwise(flow, Unary::imag, a); }

TILEYARD_ROUTINE(negative, .parameters = "A", .summary = "-A.");
TILEYARD_ROUTINE(abs, .parameters = "A", .summary = "The magnitude of each element.");
TILEYARD_ROUTINE(sqrt, .parameters = "A", .summary = "The square root of each element.");
TILEYARD_ROUTINE(exp, .parameters = "A", .summary = "The exponential of each element.");
TILEYARD_ROUTINE(log, .parameters = "A", .summary = "The natural logarithm of each element.");
TILEYARD_ROUTINE(sin, .parameters = "A", .summary = "The sine of each element.");
TILEYARD_ROUTINE(cos, .parameters = "A", .summary = "The cosine of each element.");
TILEYARD_ROUTINE(tanh, .parameters = "A", .summary = "The hyperbolic tangent of each element.");
TILEYARD_ROUTINE(conj, .parameters = "A", .summary = "The complex conjugate of each element.");
TILEYARD_ROUTINE(real, .parameters = "A", .summary = "The real part of each element.");
TILEYARD_ROUTINE(imag, .parameters = "A", .summary = "The imaginary part of each element.");

}  // namespace
}  // namespace tileyard
