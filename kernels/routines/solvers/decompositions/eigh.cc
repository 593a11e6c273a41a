#include "kernels/routines/solvers/decompositions/eigh.h"

#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/decompositions/results.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/scaling.h"

namespace tileyard {

Eigenpairs eigenpairs(Flow& flow, const Array& a, StandardForm& form, bool with_vectors,
                      const std::function<Choice(const Decomposition&)>& choose) {
  const ArraySpec spec =
      spec_to_decompose(a.rows(), a.rows(), form.type(), square_tiled(a).tile_height, true, a.name());
  Decomposition decomposition(flow, form.matrix(spec), with_vectors);
  decomposition.choose(choose(decomposition));
  Eigenpairs found{decomposition.values()};
  scale_columns(flow, {}, Scale::multiply, found.values, form.exponent());
  if (with_vectors) found.vectors = form.vectors(decomposition.vectors());
  return found;
}

namespace {

void require_valid_range(const Array& a, Index first, Index count, double low, double high) {
  if (first < 0 || first > a.rows() || count < -1 || count > a.rows() - first) {
    throw invalid_input(describe(a), " has ", a.rows(), " eigenvalues, counted from 0, so eigh cannot give ",
                        count == -1 ? "those" : concat(count), " from number ", first, " on");
  }
  if (!(low < high)) throw invalid_input("eigh needs a low that is below high, not ", low, " and ", high);
  if ((first != 0 || count != -1) && (low != -HUGE_VAL || high != HUGE_VAL))
    throw invalid_input("eigh takes a range by index or one by value, not both");
}

Record eigh(Flow& flow, const Array& a, const Value& b, Index first, Index count, bool vectors, double low,
            double high, Index type, bool check) {
  require_square(a, "eigh");
  require_valid_range(a, first, count, low, high);
  if (type < 1 || type > 3) throw invalid_input("the type of an eigenproblem is 1, 2 or 3, not ", type);
  StandardForm form(flow, a, b, static_cast<Pencil>(type), check, "eigh");
  const auto choose = [&](const Decomposition& decomposition) {
    if (low == -HUGE_VAL && high == HUGE_VAL) return Choice{first, count == -1 ? a.rows() - first : count};
    return decomposition.within(std::ldexp(low, -form.exponent()), std::ldexp(high, -form.exponent()));
  };
  const Eigenpairs found =
      a.rows() > 0 ? eigenpairs(flow, a, form, vectors, choose)
                   : Eigenpairs{zero_vector(flow, 0, 1), identity_for(flow, a, form.type(), 0, 0)};
  Record record = flow.record("eigh");
  if (vectors) record.set("vectors", vectors_for(flow, a, found.vectors));
  return record.set("values", values_for(flow, a, form.type(), found.values, "an eigenvalue"));
}

TILEYARD_ROUTINE(
    eigh, .parameters = "A, B=none, first=0, count=-1, vectors=true, low=-inf, high=inf, type=1, check=true",
    .summary = "Eigenpairs of a Hermitian matrix, or of A x = w B x, as a record of values and vectors.");
TILEYARD_COMMAND(eigh,
                 .parameters = {{"A", "The matrix."},
                                {"B", "A positive definite matrix, or its kept Cholesky factorisation."},
                                {"first", "The number of the lowest that is wanted, from 0."},
                                {"count", "How many; -1 is all the rest."},
                                {"vectors", "Find the values alone."},
                                {"low", "Only the values above this."},
                                {"high", "Only the values up to this."},
                                {"type", "1 is A x = w B x, 2 is A B x = w x, and 3 is B A x = w x."}},
                 .positional = 2, .result = "F",
                 .parts = {{"values", "The values, ascending.", RoutineCommand::Part::Kind::printed_array},
                           {"vectors", "The eigenvectors, in columns."}},
                 .examples = {"K.npy --no-vectors",
                              "H.npy S.npy --count 200 --values w.npy --vectors V.npy"});

}  // namespace
}  // namespace tileyard
