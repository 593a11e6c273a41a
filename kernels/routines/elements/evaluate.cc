#include "kernels/routines/elements/evaluate.h"

#include <tileyard/arrays/ndarray.h>

#include <numeric>
#include <ranges>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/indexing.h"
#include "kernels/routines/elements/reshape.h"
#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/formulas/handles.h"

namespace tileyard {
namespace {

using Shape = std::vector<Index>;

// A formula whose numbers are written out, and whose operands are different arrays.
struct ArrayFormula {
  ArrayFormula(std::string_view given, const std::vector<Value>& operands) {
    for (const auto word : std::views::split(given, ' ')) {
      const bool names = word.size() == 1 && word[0] >= 'A' && word[0] <= 'Z';
      const std::size_t place = names ? word[0] - 'A' : 0;
      if (names && (place >= operands.size() || !(operands[place].is_number() || operands[place].is_array())))
        throw invalid_input("elementwise arithmetic needs arrays or numbers, but ", word[0], " is neither");
      text += (names ? word_for(operands[place]) : std::string(word.begin(), word.end())) + " ";
    }
  }

  std::string word_for(const Value& operand) {
    if (operand.is_number()) return formula::word_for(operand);
    const auto is_it = [&](const Array& a) { return &a.info() == operand.raw().as.array; };
    const auto place = std::ranges::find_if(arrays, is_it) - arrays.begin();
    if (place == std::ssize(arrays)) {
      arrays.push_back(operand.array());
      types.push_back(arrays.back().type());
    }
    return {static_cast<char>('A' + place)};
  }

  std::string text;
  std::vector<Array> arrays;
  std::vector<ElementType> types;
};

Shape padded(Shape shape, std::size_t dimensions) {
  shape.insert(shape.begin(), std::max(dimensions, shape.size()) - shape.size(), 1);
  return shape;
}

Shape broadcast_shape(const std::vector<Array>& arrays, const Shape& wanted) {
  Shape shape = wanted;
  for (const Array& a : arrays) {
    const Shape own = padded(a.shape(), shape.size());
    Shape joint = padded(shape, own.size());
    bool fits = true;
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      if (joint[axis] == 1) joint[axis] = own[axis];
      fits = fits && (own[axis] == 1 || own[axis] == joint[axis]);
    }
    if (!fits || (!wanted.empty() && joint != wanted)) {
      const auto other = std::ranges::find(arrays, shape, &Array::shape);
      throw invalid_input("the shapes of ", other != arrays.end() ? describe(*other) : shape_text(shape),
                          " and ", describe(a), " do not match: each extent must be the same in both, or 1");
    }
    shape = joint;
  }
  return shape;
}

// One stored triangle is enough if the formula keeps the mirror image, or the zeros.
Structure result_structure(formula::Formula& formula, const std::vector<Array>& arrays, const Shape& shape) {
  const Structure structure = arrays.front().structure();
  const auto is_alike = [&](const Array& a) { return a.structure() == structure && a.shape() == shape; };
  if (structure == Structure::full || !std::ranges::all_of(arrays, is_alike)) return Structure::full;
  if (structure == Structure::symmetric) return formula.keeps_symmetry() ? structure : Structure::full;
  try {
    return formula.at_zero().complex() == 0.0 ? structure : Structure::full;
  } catch (const Error&) {
    return Structure::full;  // whose tasks then meet the error, if there is any zero
  }
}

// The first operand that has the result's shape lends it its layout.
ArraySpec result_spec(formula::Formula& formula, const std::vector<Array>& arrays, const Shape& shape) {
  ArraySpec spec = spec_of(shape, formula.type());
  const auto model = std::ranges::find(arrays, shape, &Array::shape);
  if (model == arrays.end()) return spec;
  spec = model->spec();
  spec.type = formula.type();
  spec.structure = result_structure(formula, arrays, shape);
  spec.name.clear();
  return spec;
}

// For each column of the result, the column of an operand that has 1 for some of its later extents.
Array columns_to_repeat(Flow& flow, const Shape& own, const Shape& shape) {
  std::string text = "0";
  Index stride = 1, own_stride = 1;
  for (std::size_t axis = shape.size() - 1; axis > 0; stride *= shape[axis], own_stride *= own[axis--]) {
    if (own[axis] > 1)
      text += concat(" A ", stride, " floor_divide ", own[axis], " remainder ", own_stride, " multiply add");
  }
  return evaluate(flow, text, {arange(flow, stride)}, {stride}).array();
}

// As a matrix with the result's tiles, except along a direction in which it has one element.
Array fitted(Flow& flow, Array a, const Array& result) {
  const Shape shape = result.shape(), own = padded(a.shape(), shape.size());
  ArraySpec spec = result.spec();
  spec.rows = own[0];
  spec.cols = std::reduce(own.begin() + 1, own.end(), Index{1}, std::multiplies<>());
  spec.type = a.type();
  spec.dimensions = std::min(spec.dimensions, 2);
  spec.distribution = a.distribution();
  if (a.distribution() != result.distribution()) spec.grid_rows = spec.grid_cols = 0;
  if (a.is_vector() && a.rows() != spec.rows) {
    const Array row = flow.create(spec);
    assign(flow, a, row, {.trans = Trans::t});
    a = row;
  }
  if (a.rows() != spec.rows || a.cols() != spec.cols) a = reshaped(flow, a, {spec.rows, spec.cols});
  if (spec.cols != 1 && spec.cols != result.cols()) {
    a = take(flow, a, {}, columns_to_repeat(flow, own, shape));
    spec.cols = result.cols();
  }
  return conform(flow, a, spec);
}

void add_tasks(Flow& flow, const std::string& text, const std::vector<Array>& operands, const Array& result) {
  const auto* size = std::ranges::lower_bound(tile::kFormulaSizes, std::ssize(operands));
  std::vector<ty_value> values(*size + 2);
  std::vector<ty_steps> steps(values.size());
  for (int k = 0; k <= *size; ++k) {
    const Array& a = k == *size ? result : operands[k % operands.size()];
    const RunningTiles tiles = a(a.rows() == 1 ? Running(0) : kI, a.cols() == 1 ? Running(0) : kJ);
    detail::pack(values[k], tiles);
    steps[k] = tiles.steps;
  }
  detail::pack(values.back(), text);
  flow.call_each_packed(stored_tiles(result), tile::formulas[size - tile::kFormulaSizes.begin()], values,
                        steps.data());
}

}  // namespace

Value evaluate(Flow& flow, std::string_view text, const std::vector<Value>& operands, const Shape& shape) {
  ArrayFormula given(text, operands);
  formula::Formula formula(given.text, given.types);
  if (given.arrays.empty() && shape.empty()) return formula.at_zero();
  Array result = flow.create(result_spec(formula, given.arrays, broadcast_shape(given.arrays, shape)));
  if (result.rows() == 0 || result.cols() == 0) return result;
  for (Array& a : given.arrays) a = fitted(flow, a, result);
  add_tasks(flow, given.text, given.arrays, result);
  return result;
}

}  // namespace tileyard
