// The Cholesky factor of a sparse matrix, P A Pᵀ = L Lᴴ. kernels/tile/sparse/front.h gives its layout.
#pragma once

#include "kernels/routines/sparse/matrix.h"
#include "kernels/tile/sparse/front.h"

namespace tileyard::sparse {

struct Factor {
  // Orders, analyses and factors the lower triangle of a square matrix. It waits for the result.
  static Factor of(Flow& flow, const Matrix& a);
  // From a record of its kind.
  static Factor of(const Record& record);
  Record to_record(Flow& flow) const;

  Index size() const { return order.rows(); }
  // What `sweep` and `solve_in_place` can take, in the factor's type: a new vector, or a new copy of B. That
  // is transposed unless it is one column.
  Array new_side(Flow& flow) const;
  Array side_from(Flow& flow, const Array& b) const;
  // Copies one back, into a new array of this request.
  static Array from_side(Flow& flow, const Array& x, const ArraySpec& spec);
  // One pass over the pages.
  void sweep(Flow& flow, const Array& x, Sweep which) const;
  // X = A⁻¹ X.
  void solve_in_place(Flow& flow, const Array& x) const;

  std::string name;  // of the matrix
  Index tile = 0;
  Index entries = 0;
  // Each is one replicated tile.
  Array order;  // the row of A that is eliminated first, second and so on
  Array fronts;
  Array front_rows;
  // Its tiles are the pages. They lie in blocks, so that most are with the agent that computed them.
  Array panels;
  Value condition;  // of the matrix scaled to a unit diagonal; empty if it was not estimated
};

// "the Cholesky factor of K.mtx, with 38927878 entries in 342.5 MiB,".
std::string describe(const Factor& factor, double bytes);

}  // namespace tileyard::sparse
