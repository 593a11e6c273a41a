// Elementwise arithmetic on two arrays or numbers, with NumPy's broadcasting and promotion.
#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/tile/elementwise/operation.h"

namespace tileyard {
namespace {

constinit const Kernel binary("binary");

template <class T>
T apply(Binary op, T x, T y) {
  return with_operation<T>(op, [&](const auto& f) { return f(x, y); });
}

Value of_numbers(Binary op, const Value& a, const Value& b) {
  if (a.is_complex() || b.is_complex()) return apply(op, a.complex(), b.complex());
  const bool whole = a.is_integer() && b.is_integer() && op != Binary::divide;
  if (whole && (op != Binary::power || b.integer() >= 0)) return apply(op, a.integer(), b.integer());
  return apply(op, a.real(), b.real());
}

ElementType result_type(Binary op, const Value& a, const Value& b) {
  const ElementType type = a.is_number()   ? type_beside(a, b.array().type())
                           : b.is_number() ? type_beside(b, a.array().type())
                                           : promote(a.array().type(), b.array().type());
  return op == Binary::divide ? floating(type) : type;
}

// Other products and quotients are Hermitian too, but can have an imaginary part of -0 above the diagonal,
// where a mirror image has +0. That sign picks the branch of a later function.
bool stays_hermitian(Binary op, const Value& a, const Value& b) {
  if (a.is_complex() || b.is_complex()) return false;
  const auto is_positive = [](const Value& x) { return x.is_number() && x.real() > 0; };
  if (op == Binary::multiply) return is_positive(a) || is_positive(b);
  if (op == Binary::divide) return is_positive(b);
  return op == Binary::add || op == Binary::subtract;
}

// One stored triangle is enough if the operation keeps the mirror image, or the zeros.
Structure result_structure(Binary op, const Value& a, const Value& b, ElementType type) {
  const Array first = (a.is_array() ? a : b).array();
  const Array second = (b.is_array() ? b : a).array();
  if (first.structure() != second.structure() || first.rows() != second.rows() ||
      first.cols() != second.cols()) {
    return Structure::full;
  }
  if (first.structure() == Structure::symmetric) {
    return !is_complex(type) || stays_hermitian(op, a, b) ? Structure::symmetric : Structure::full;
  }
  // Rounded as the kernel will see it.
  const auto outside = [&](const Value& x) {
    const Complex value = x.is_array() ? 0 : x.complex();
    return is_single(type) ? Complex(std::complex<float>(value)) : value;
  };
  const bool keeps_zeros = is_complex(type) ? apply(op, outside(a), outside(b)) == 0.0
                                            : apply(op, outside(a).real(), outside(b).real()) == 0;
  return keeps_zeros ? first.structure() : Structure::full;
}

// The extents of an operand. A vector is a row, unless the result is a vector too.
struct Shape {
  Shape(const Value& operand, bool vector_result) {
    if (!operand.is_array()) return;
    const Array a = operand.array();
    turned = a.is_vector() && !vector_result;
    rows = turned ? 1 : a.rows();
    cols = turned ? a.rows() : a.cols();
  }

  Index rows = 1;
  Index cols = 1;
  bool turned = false;
};

// With the type of the result, and its tiles along each direction that is not broadcast.
Array fit(Flow& flow, const Value& operand, const Shape& shape, const Array& result) {
  if (operand.is_number()) return constant(flow, operand, result.type());
  const Array a = operand.array();
  ArraySpec spec = result.spec();
  spec.rows = shape.rows;
  spec.cols = shape.cols;
  spec.dimensions = std::min(spec.dimensions, 2);
  spec.distribution = a.distribution();
  if (a.distribution() != result.distribution()) spec.grid_rows = spec.grid_cols = 0;
  if (!shape.turned) return conform(flow, a, spec);
  Array row = flow.create(spec);
  assign(flow, a, row, {.trans = Trans::t});
  return row;
}

// The shape of the result, if it has more than two dimensions. Those are not broadcast.
std::vector<Index> higher_shape(const Value& a, const Value& b) {
  const auto shape_of = [](const Value& x) {
    return x.is_array() ? x.array().shape() : std::vector<Index>();
  };
  std::vector<Index> left = shape_of(a);
  std::vector<Index> right = shape_of(b);
  if (left.size() <= 2 && right.size() <= 2) return {};
  if (left == right || right.empty() || right == std::vector<Index>{1}) return left;
  if (left.empty() || left == std::vector<Index>{1}) return right;
  throw invalid_input("the shapes of ", describe(a.array()), " and ", describe(b.array()),
                      " must be the same: arrays of more than two dimensions are not broadcast");
}

// Whether a number would overflow or underflow in single precision.
bool needs_double(const Value& x) {
  const auto is_lost = [](double part) {
    return part != 0 && std::isfinite(part) && !std::isnormal(static_cast<float>(part));
  };
  return x.is_number() && (is_lost(x.complex().real()) || is_lost(x.complex().imag()));
}

Value elementwise(Flow& flow, Binary op, const Value& a, const Value& b) {
  if (!(a.is_array() || a.is_number()) || !(b.is_array() || b.is_number())) {
    throw invalid_input("elementwise arithmetic needs arrays or numbers");
  }
  if (a.is_number() && b.is_number()) return of_numbers(op, a, b);
  const std::vector<Index> extents = higher_shape(a, b);
  const auto is_matrix = [](const Value& x) { return x.is_array() && !x.array().is_vector(); };
  const bool vector_result = !is_matrix(a) && !is_matrix(b);
  const Shape left(a, vector_result);
  const Shape right(b, vector_result);
  const auto broadcast = [&](Index x, Index y) {
    if (x == y || x == 1 || y == 1) return x == 1 ? y : x;
    throw invalid_input("the shapes of ", describe(a.array()), " and ", describe(b.array()),
                        " do not match: each extent must be the same in both, or 1");
  };
  // The larger operand lends its layout.
  const bool like_a = b.is_number() || (a.is_array() && left.rows * left.cols >= right.rows * right.cols);
  ArraySpec spec = (like_a ? a : b).array().spec();
  spec.rows = broadcast(left.rows, right.rows);
  spec.cols = broadcast(left.cols, right.cols);
  spec.dimensions = vector_result ? 1 : 2;
  const ElementType type = result_type(op, a, b);
  spec.type = needs_double(a) || needs_double(b) ? promote(type, ElementType::float64) : type;
  spec.structure = result_structure(op, a, b, spec.type);
  spec.name.clear();
  if (const Shape& model = like_a ? left : right; model.rows != spec.rows || model.cols != spec.cols) {
    spec = {.rows = spec.rows, .cols = spec.cols, .type = spec.type, .dimensions = spec.dimensions};
  }
  if (!extents.empty()) {
    spec.dimensions = static_cast<std::int32_t>(extents.size());
    std::ranges::copy(extents, spec.extents.begin());
  }
  if (op == Binary::power && is_integer(spec.type) && b.is_number()) power_of<Index>(1, b.integer());

  Array z = flow.create(spec);
  const Array x = fit(flow, a, left, z);
  const Array y = fit(flow, b, right, z);
  const auto tile_of = [](const Array& operand, Index i, Index j) {
    return operand(operand.rows() == 1 ? 0 : i, operand.cols() == 1 ? 0 : j);
  };
  for_each_tile(
      z, [&](Index i, Index j) { flow.call(binary, tile_of(x, i, j), tile_of(y, i, j), z(i, j), op); });
  return conform(flow, z, type, z.tile_height(), z.tile_width());
}

Value add(Flow& flow, const NdValue& a, const NdValue& b) { return elementwise(flow, Binary::add, a, b); }
Value subtract(Flow& flow, const NdValue& a, const NdValue& b) {
  return elementwise(flow, Binary::subtract, a, b);
}
Value multiply(Flow& flow, const NdValue& a, const NdValue& b) {
  return elementwise(flow, Binary::multiply, a, b);
}
Value divide(Flow& flow, const NdValue& a, const NdValue& b) {
  return elementwise(flow, Binary::divide, a, b);
}
Value power(Flow& flow, const NdValue& a, const NdValue& b) { return elementwise(flow, Binary::power, a, b); }
Value maximum(Flow& flow, const NdValue& a, const NdValue& b) {
  return elementwise(flow, Binary::maximum, a, b);
}
Value minimum(Flow& flow, const NdValue& a, const NdValue& b) {
  return elementwise(flow, Binary::minimum, a, b);
}

TILEYARD_ROUTINE(add, .parameters = "A, B", .summary = "A + B, element by element.");
TILEYARD_ROUTINE(subtract, .parameters = "A, B", .summary = "A - B, element by element.");
TILEYARD_ROUTINE(multiply, .parameters = "A, B", .summary = "A times B, element by element.");
TILEYARD_ROUTINE(divide, .parameters = "A, B", .summary = "A / B, element by element.");
TILEYARD_ROUTINE(power, .parameters = "A, B", .summary = "A to the power B, element by element.");
TILEYARD_ROUTINE(maximum, .parameters = "A, B", .summary = "The larger of A and B, element by element.");
TILEYARD_ROUTINE(minimum, .parameters = "A, B", .summary = "The smaller of A and B, element by element.");

}  // namespace
}  // namespace tileyard
