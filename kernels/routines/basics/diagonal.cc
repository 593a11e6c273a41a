#include "kernels/routines/basics/diagonal.h"

#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel get_diagonal("get_diagonal");
constinit const Kernel add_to_diagonal("add_to_diagonal");

template <class Visit>
void for_each_tile_on_diagonal(const Array& a, const Visit& visit) {
  const Index length = std::min(a.rows(), a.cols());
  for (Index k = 0; k < length;) {
    const Index i = k / a.tile_height();
    const Index j = k / a.tile_width();
    visit(i, j);
    k = std::min((i + 1) * a.tile_height(), (j + 1) * a.tile_width());
  }
}

void add_diagonal(Flow& flow, const InPlace& a, const Value& d) {
  if (!d.is_number() && !d.is_array()) throw invalid_input("add_diagonal needs a number or a vector as D");
  const ElementType type = d.is_number() ? type_beside(formula::own_type(d), a.type()) : d.array().type();
  require_holds(a, type, "add_diagonal");
  if (a.structure() == Structure::symmetric && (d.is_number() ? d.complex().imag() != 0 : is_complex(type))) {
    throw invalid_input(a.name(), " is Hermitian, so only real numbers can be added to its diagonal");
  }
  const Index length = std::min(a.rows(), a.cols());
  if (d.is_array() && (d.array().cols() != 1 || d.array().rows() != length)) {
    throw invalid_input("the diagonal of ", describe(a), " has ", length, " elements, so ",
                        describe(d.array()), " cannot be added to it");
  }
  ArraySpec spec{.rows = length, .cols = 1, .type = a.type(), .tile_height = a.tile_height()};
  const Array terms = d.is_number() ? constant(flow, d, a.type()) : copy_as(flow, d.array(), spec);
  for_each_tile_on_diagonal(
      a, [&](Index i, Index j) { flow.call(add_to_diagonal, terms(d.is_number() ? 0 : i, 0), a(i, j)); });
}

}  // namespace

Array diagonal(Flow& flow, const Array& a) {
  Array d = flow.create({.rows = std::min(a.rows(), a.cols()),
                         .cols = 1,
                         .type = a.type(),
                         .tile_height = a.tile_height(),
                         .dimensions = 1});
  // The vector's tile travels, since it is the smaller.
  const bool replicated = a.distribution() == Distribution::replicated;
  for_each_tile_on_diagonal(a, [&](Index i, Index j) {
    flow.call(CallOptions{.place = replicated ? d(i, 0) : a(i, j)}, get_diagonal, a(i, j), d(i, 0));
  });
  return d;
}

TILEYARD_ROUTINE(diagonal, .parameters = "A", .summary = "The diagonal of a matrix, as a vector.");
TILEYARD_ROUTINE(add_diagonal, .parameters = "A, D",
                 .summary = "Adds a number or a vector to the diagonal of A, in place.");

}  // namespace tileyard
