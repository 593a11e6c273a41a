#include "kernels/routines/basics/checks.h"

#include <tileyard/arrays/ndarray.h>

#include <cmath>
#include <limits>
#include <optional>

#include "core/causes.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/diagonal.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel find_nonfinite("find_nonfinite");
constinit const Kernel find_asymmetry("find_asymmetry");
constinit const Kernel find_zero_on_diagonal("find_zero_on_diagonal");

struct Place {
  Index row;
  Index col;
};

template <class Find>
std::optional<Place> first_place(Flow& flow, const Array& a, const Find& find, bool lower_only = false) {
  const double position =
      reduce(flow, a, Fold::min, std::numeric_limits<double>::infinity(), find, lower_only);
  if (!std::isfinite(position)) return std::nullopt;
  return Place{static_cast<Index>(position) % a.rows(), static_cast<Index>(position) / a.rows()};
}

std::string in_words(const Array& a, Place place) {
  if (a.is_vector()) return concat("row ", place.row + 1);
  return concat("row ", place.row + 1, ", column ", place.col + 1);
}

}  // namespace

std::string describe(const Array& a) {
  if (a.is_vector()) return concat(a.name(), " (", a.rows(), a.rows() == 1 ? " element)" : " elements)");
  return concat(a.name(), " (", shape_text(a.shape()), ")");
}

Index whole_number(const Value& count) {
  if (count.is_number() && !count.is_integer() && !count.is_complex()) {
    const double x = count.real();
    if (x == std::floor(x) && std::abs(x) < 0x1p63) return static_cast<Index>(x);
  }
  return count.integer();
}

void require_square(const Array& a, std::string_view purpose) {
  if (a.rows() != a.cols()) throw invalid_input(purpose, " needs a square matrix, not ", describe(a));
}

void require_rows(const Array& a, const Array& b, Index rows) {
  if (b.rows() == rows) return;
  throw invalid_input("the shapes of ", describe(a), " and ", describe(b),
                      " do not match: the right-hand side must have ", rows, " rows");
}

void require_holds(const Array& a, ElementType type, std::string_view purpose) {
  if ((is_complex(type) && !is_complex(a.type())) || (is_integer(a.type()) && !is_integer(type))) {
    throw invalid_input(purpose, " changes ", a.name(), " in place, but ", name_of(a.type()),
                        " cannot hold the result: convert it to ", name_of(promote(a.type(), type)),
                        " first");
  }
}

void require_finite(Flow& flow, const Array& a) {
  if (is_integer(a.type())) return;
  const auto place = first_place(flow, a, [&](const Loop& loop, RunningTiles out) {
    flow.call_each(loop, find_nonfinite, a(kI, kJ), out);
  });
  if (!place) return;
  const Complex value = element(flow, a, place->row, place->col).complex();
  const bool is_nan = std::isnan(value.real()) || std::isnan(value.imag());
  throw Error(Reason::invalid_input,
              concat(a.name(), " has ", is_nan ? "NaN" : "an infinity", " at ", in_words(a, *place),
                     ": every element must be finite"),
              place->row + 1);
}

void require_hermitian(Flow& flow, const Array& a) {
  if (a.structure() != Structure::full) return require_finite(flow, a);
  const Index tile = square_tiled(a).tile_height;
  const Array square = conform(flow, a, a.type(), tile, tile);
  const Array d = diagonal(flow, square);
  const auto find = [&](const Loop& loop, RunningTiles out) {
    flow.call_each(loop, find_asymmetry, square(kI, kJ), square(kJ, kI), d(kI, 0), d(kJ, 0), out);
  };
  const auto place = first_place(flow, square, find, true);
  if (!place) return;
  require_finite(flow, a);
  const std::string fault = place->row == place->col
                                ? " is not real"
                                : " does not match that at " + in_words(a, {place->col, place->row});
  throw Error(kNotSymmetric,
              concat(a.name(), " is not ", is_complex(a.type()) ? "Hermitian" : "symmetric",
                     ": the element at ", in_words(a, *place), fault),
              place->row + 1);
}

Index first_zero_on_diagonal(Flow& flow, const Array& a) {
  const Array d = diagonal(flow, a);
  const auto place = first_place(flow, d, [&](const Loop& loop, RunningTiles out) {
    flow.call_each(loop, find_zero_on_diagonal, d(kI, kJ), out);
  });
  return place ? place->row + 1 : 0;
}

void require_nonzero_diagonal(Flow& flow, const Array& a) {
  const Index index = first_zero_on_diagonal(flow, a);
  if (index == 0) return;
  throw Error(Reason::singular, concat(a.name(), " is singular: diagonal element ", index, " is zero"),
              index);
}

}  // namespace tileyard
