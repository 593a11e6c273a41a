#include "kernels/routines/basics/element.h"

#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

constinit const Kernel set_integer("set_integer");

}  // namespace

Value element(Flow& flow, const Array& a, Index row, Index col) {
  if (row < 0 || row >= a.rows() || col < 0 || col >= a.cols()) {
    throw invalid_input("(", row, ", ", col, ") lies outside ", describe(a), ": indices start at 0");
  }
  const bool stored =
      a.structure() == Structure::full || (a.structure() == Structure::upper ? row <= col : row >= col);
  return with_type(a.type(), [&]<class T>() -> Value {
    T value = 0;
    if (stored) value = flow.read(a, row, col, T(1));
    if (!stored && a.structure() == Structure::symmetric) value = mirror_image(flow.read(a, col, row, T(1)));
    if constexpr (is_complex(type_of<T>))
      return Complex(value);
    else
      return value;
  });
}

Array constant(Flow& flow, const Value& number, ElementType type) {
  if (type == ElementType::int32 && !std::in_range<std::int32_t>(number.integer())) {
    throw invalid_input(number.integer(), " does not fit in int32: convert the array to int64 first");
  }
  Array one = flow.create(
      {.rows = 1, .cols = 1, .type = type, .distribution = Distribution::replicated, .dimensions = 1});
  if (is_integer(type)) {
    flow.call(set_integer, one(0, 0), number.integer());
  } else {
    flow.call(tile::laset, one(0, 0), 0, number.complex());
  }
  return one;
}

ElementType type_beside(const Value& number, ElementType type) {
  if (number.is_complex()) return promote(type, ElementType::complex64);
  return number.is_integer() ? type : floating(type);
}

TILEYARD_ROUTINE(element, .parameters = "A, row, col=0",
                 .summary = "One element, counted from 0, as a number.");

}  // namespace tileyard
