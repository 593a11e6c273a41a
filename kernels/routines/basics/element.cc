#include "kernels/routines/basics/element.h"

#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/formulas/handles.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {

Value element(Flow& flow, const Array& a, Index row, Index col) {
  if (row < 0 || row >= a.rows() || col < 0 || col >= a.cols()) {
    throw invalid_input("(", row, ", ", col, ") lies outside ", describe(a), ": indices start at 0");
  }
  const bool stored =
      a.structure() == Structure::full || (a.structure() == Structure::upper ? row <= col : row >= col);
  return with_any_type(a.type(), [&]<class T>() -> Value {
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
  const std::string text = concat(formula::word_for(number), " ", name_of(type));
  formula::Formula(text, {}).at_zero();  // refuses a number that does not fit
  Array one = flow.create(
      {.rows = 1, .cols = 1, .type = type, .distribution = Distribution::replicated, .dimensions = 1});
  flow.call(tile::formulas[0], one(0, 0), text);
  return one;
}

TILEYARD_ROUTINE(element, .parameters = "A, row, col=0",
                 .summary = "One element, counted from 0, as a number.");

}  // namespace tileyard
