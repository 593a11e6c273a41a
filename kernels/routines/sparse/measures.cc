#include "kernels/routines/sparse/measures.h"

#include <array>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/solvers/inputs/operands.h"

namespace tileyard::sparse {
namespace {

constinit const Kernel examine("sparse_examine");

}  // namespace

Measures measure(Flow& flow, const Matrix& a, bool check) {
  if (a.rows == 0) return {};
  const Array sizes = flow.create(whole_vector(a.rows, ElementType::float64, Distribution::single));
  const Array norms = flow.create(whole_vector(2, ElementType::float64, Distribution::single));
  flow.call(examine, a.indptr(0, 0), a.indices(all_rows(a.indices), 0), a.data(all_rows(a.data), 0),
            sizes(0, 0), norms(0, 0), a.name, check);
  std::array<double, 2> found{1, 1};
  flow.read<double>(norms, 0, 0, found);
  return {{sizes, sizes, found[1]}, found[0]};
}

Matrix square_matrix(const Value& value, std::string_view purpose) {
  Matrix a = Matrix::of(value, purpose);
  if (a.rows != a.cols) throw invalid_input(purpose, " needs a square matrix, not ", describe(a));
  return a;
}

}  // namespace tileyard::sparse
