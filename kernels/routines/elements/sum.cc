#include "kernels/routines/elements/sum.h"

#include <tileyard/arrays/ndarray.h>

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/elements/reshape.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel partial_sums("partial_sums");
constinit const Kernel add_sums("add_sums");
constinit const Kernel finish_sums("finish_sums");
constinit const Kernel partial_norms("partial_norms");
constinit const Kernel join_norms("join_norms");

enum class Total { plain, mean, fro, max };
constexpr const char* choices(Total) { return "plain|mean|fro|max"; }

// No sum of finite terms overflows once they are scaled by this.
constexpr double kSafeScale = 0x1p-64;

// A vector with one element for each line along `axis`.
Array new_totals(Flow& flow, const Array& a, int axis, ElementType type) {
  return flow.create({.rows = axis == 0 ? a.cols() : a.rows(),
                      .cols = 1,
                      .type = type,
                      .tile_height = axis == 0 ? a.tile_width() : a.tile_height(),
                      .dimensions = 1});
}

// For each stored tile, measure(tile, part, axis) adds a task that writes a number for each of its lines.
// Then join(parts, total, mirrored) adds one that takes a range of such parts into a tile of `totals`.
// The missing half of a symmetric array is the mirror image of the tiles below the diagonal, along the other
// axis.
template <class Measure, class Join>
void fold_lines(Flow& flow, const Array& a, int axis, const Array& totals, const Measure& measure,
                const Join& join) {
  set_all(flow, totals);
  if (a.rows() == 0 || a.cols() == 0) return;
  const auto add_tiles = [&](int along, bool mirrored) {
    const Array parts = per_tile(flow, a, totals.type(), along == 0 ? a.width(0) : a.height(0), 1);
    for (Index k = 0; k < totals.tile_rows(); ++k) {
      Span span = along == 0 ? stored_rows(a, k) : stored_cols(a, k);
      if (mirrored) span = along == 0 ? Span{k + 1, span.end} : Span{span.begin, k};
      for_each_part(span, [&](Span part) {
        for (Index p = part.begin; p < part.end; ++p) {
          const auto [i, j] = along == 0 ? std::pair(p, k) : std::pair(k, p);
          measure(a(i, j), parts(i, j), along);
        }
        join(along == 0 ? parts(part, k) : parts(k, part), totals(k, 0), mirrored);
      });
    }
  };
  add_tiles(axis, false);
  if (a.structure() == Structure::symmetric) add_tiles(1 - axis, true);
}

void sum_into(Flow& flow, const Array& a, int axis, bool absolute, double scale, const Array& totals) {
  fold_lines(
      flow, a, axis, totals,
      [&](ty_tile_range tile, ty_tile_range part, int along) {
        flow.call(partial_sums, tile, part, along, absolute, scale);
      },
      [&](ty_tile_range parts, ty_tile_range total, bool mirrored) {
        flow.call(add_sums, parts, total, mirrored);
      });
}

Array norms_along(Flow& flow, const Array& a, int axis, bool max) {
  Array totals = new_totals(flow, a, axis, ElementType::float64);
  fold_lines(
      flow, a, axis, totals,
      [&](ty_tile_range tile, ty_tile_range part, int along) {
        flow.call(partial_norms, tile, part, along, max);
      },
      [&](ty_tile_range parts, ty_tile_range total, bool /*mirrored*/) {
        flow.call(join_norms, parts, total, max);
      });
  return totals;
}

// Any that overflow are formed again from scaled terms. Integers are neither divided nor scaled.
Array divided_sums(Flow& flow, const Array& a, int axis, double divisor) {
  Array totals = sum_along(flow, a, axis, false);
  if (is_integer(a.type())) return totals;
  // Made in any case, so that a survey counts it.
  const Array scaled = flow.create(totals.spec());
  const bool overflowed = !is_single(a.type()) && !std::isfinite(norm(flow, totals, Norm::max));
  if (overflowed) sum_into(flow, a, axis, false, kSafeScale, scaled);
  for (Index k = 0; (overflowed || divisor != 1) && k < totals.tile_rows(); ++k)
    flow.call(finish_sums, scaled(Span{k, overflowed ? k + 1 : k}, 0), totals(k, 0), kSafeScale, divisor);
  return totals;
}

// The same for all elements together.
Value divided_sum(Flow& flow, const Array& a, double divisor) {
  const Array columns = sum_along(flow, a, 0, false);
  const auto add_columns = [&] {
    return element(flow, a.is_vector() ? columns : sum_along(flow, columns, 0, false), 0, 0);
  };
  Value total = add_columns();
  if (total.is_integer()) return total;
  Complex quotient = total.complex() / divisor;
  if (!std::isfinite(total.complex().real()) || !std::isfinite(total.complex().imag())) {
    sum_into(flow, a, 0, false, kSafeScale, columns);
    const Complex spare = add_columns().complex() / divisor / kSafeScale;
    if (!std::isfinite(quotient.real())) quotient.real(spare.real());
    if (!std::isfinite(quotient.imag())) quotient.imag(spare.imag());
  }
  return total.is_complex() ? Value(quotient) : Value(quotient.real());
}

Array totals_along(Flow& flow, const Array& a, int axis, Total how) {
  if (how == Total::fro || how == Total::max) return norms_along(flow, a, axis, how == Total::max);
  const Index length = axis == 0 ? a.rows() : a.cols();
  return divided_sums(flow, a, axis, how == Total::mean ? static_cast<double>(length) : 1);
}

Array totals_of_lines(Flow& flow, const Array& a, Index axis, Total how) {
  std::vector<Index> shape = a.shape();
  shape[axis] = 1;
  const Array totals = from_lines(flow, totals_along(flow, lines_of(flow, a, axis), 0, how), shape, axis);
  shape.erase(shape.begin() + axis);
  return reshaped(flow, totals, shape);
}

Value sum(Flow& flow, const NdArray& given, const Value& axis, Total how) {
  const Index dimensions = given.info().dimensions;
  if (!axis.empty() && (!axis.is_integer() || axis.integer() < -dimensions || axis.integer() >= dimensions)) {
    throw invalid_input(
        "the axis of a sum over ", describe(given), " must be ",
        given.is_vector() ? "0" : concat(dimensions == 2 ? "0 or " : "0 to ", dimensions - 1));
  }
  if (how == Total::mean && is_narrow(given.type())) {  // whose sums are exact, and need no copy in float64
    const Index count =
        axis.empty() ? given.rows() * given.cols() : given.shape()[resolve_axis(given, axis.integer())];
    return flow.invoke("divide", {sum(flow, given, axis, Total::plain), count});
  }
  const bool norms = how == Total::fro || how == Total::max;
  const ElementType type = how == Total::mean ? floating(given.type()) : given.type();
  const Array a = conform(flow, given, type, given.tile_height(), given.tile_width());
  if (axis.empty() || a.is_vector()) {
    if (norms) return norm(flow, a, how == Total::max ? Norm::max : Norm::fro);
    const double divisor = how == Total::mean ? static_cast<double>(a.rows() * a.cols()) : 1;
    return divided_sum(flow, a, divisor);
  }
  const Index along = resolve_axis(a, axis.integer());
  Array totals = dimensions > 2 ? totals_of_lines(flow, a, along, how)
                                : totals_along(flow, a, static_cast<int>(along), how);
  if (is_integer(type)) return totals;
  return conform(flow, totals, norms ? real_type(type) : type, totals.tile_height(), totals.tile_width());
}

TILEYARD_ROUTINE(
    sum, .parameters = "A, axis=none, how=plain",
    .summary = "The sum, mean or norm of all elements, or of each column (axis 0) or row (axis 1).");

}  // namespace

Array sum_along(Flow& flow, const Array& a, int axis, bool absolute) {
  Array totals =
      new_totals(flow, a, axis, absolute ? ElementType::float64 : promote(a.type(), ElementType::int64));
  sum_into(flow, a, axis, absolute, 1, totals);
  return totals;
}

}  // namespace tileyard
