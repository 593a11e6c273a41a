#include "kernels/routines/solvers/decompositions/standard_form.h"

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/cholesky.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/diagonals/handles.h"

namespace tileyard {

Array hermitian_copy(Flow& flow, const Array& a, const ArraySpec& spec) {
  ArraySpec half = spec;
  half.structure = Structure::lower;
  Array lower = flow.create(half);
  assign(flow, a, lower, {.trans = a.structure() == Structure::upper ? Trans::c : Trans::n});
  if (is_complex(a.type())) flow.call_each({.i = all_rows(lower)}, tile::make_diagonal_real, lower(kI, kI));
  if (spec.structure == Structure::lower) return lower;
  flow.relabel(lower, Structure::symmetric, 2);
  return spec.structure == Structure::symmetric ? lower : copy_as(flow, lower, spec);
}

StandardForm::StandardForm(Flow& flow, Array a, const Value& b, Pencil pencil, bool check,
                           std::string_view purpose)
    : flow_(flow), a_(std::move(a)), pencil_(pencil), type_(floating(a_.type())) {
  require_square(a_, purpose);
  const bool factored = b.is_record() && b.record().kind() == "cholesky";
  if (!b.empty() && !b.is_array() && !factored)
    throw invalid_input(purpose, " needs a positive definite matrix, or the result of cho_factor, beside ",
                        a_.name());
  const Array given = b.empty() ? Array() : factored ? b.record()["L"].array() : b.array();
  if (!b.empty() && (given.rows() != a_.rows() || given.cols() != a_.cols()))
    throw invalid_input("the shapes of ", describe(a_), " and ", describe(given), " do not match");
  if (check) require_hermitian(flow, a_);
  if (b.empty()) return;

  type_ = floating(a_.type(), given.type());
  ArraySpec spec = spec_beside(a_, a_.rows(), a_.rows(), type_);
  spec.tile_height = spec.tile_width = square_tiled(a_).tile_height;
  spec.structure = Structure::lower;
  spec.name = given.name();
  if (factored) {
    l_ = conform(flow, given, spec);
    return;
  }
  if (check) require_hermitian(flow, given);
  l_ = hermitian_copy(flow, given, spec);
  if (!check) require_finite(flow, l_);
  cholesky_in_place(flow, l_);
}

// C = L⁻¹ A L⁻ᴴ, or Lᴴ A L. A is scaled first, so that only an extreme B can take C out of range.
Array StandardForm::matrix(const ArraySpec& spec) {
  if (l_.empty()) return hermitian_copy(flow_, a_, spec);
  ArraySpec whole = l_.spec();
  whole.structure = Structure::full;
  whole.name = a_.name();
  Array c = hermitian_copy(flow_, a_, whole);
  exponent_ = exponent_to_remove(flow_, c);
  scale_columns(flow_, {}, Scale::divide, c, exponent_);
  if (pencil_ == Pencil::a_over_b) {
    solve_triangular_in_place(flow_, l_, c, Uplo::lower);
    solve_triangular_in_place(flow_, l_, c, Uplo::lower, Trans::c, Diag::nonunit, Side::right);
  } else {
    multiply_add(flow_, 1, matmul(flow_, l_, c, Trans::c), Trans::n, l_, Trans::n, 0, c);
  }
  if (!is_finite(flow_, c)) {
    throw invalid_input("the eigenproblem of ", a_.name(), " and ", l_.name(), " leaves the range of ",
                        name_of(type_), ": scale ", l_.name());
  }
  return hermitian_copy(flow_, c, spec);
}

Array StandardForm::vectors(const Array& y) const {
  if (l_.empty()) return y;
  Array x = conform(flow_, y, spec_beside(l_, y.rows(), y.cols(), type_));
  if (pencil_ == Pencil::b_times_a) return matmul(flow_, l_, x);
  solve_triangular_in_place(flow_, l_, x, Uplo::lower, Trans::c);
  return x;
}

Array StandardForm::times_b(const Array& x) const {
  return l_.empty() ? x : matmul(flow_, l_, matmul(flow_, l_, x, Trans::c));
}

}  // namespace tileyard
