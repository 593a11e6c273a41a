// Equilibration, so that a matrix is judged by what it is, and not by the units of its rows and columns.
// Matrices here are floating-point and not replicated. Sizes are float64 vectors.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {

// The matrix that a region of an array stands for. Unless that is the whole, the tiles are square.
struct MatrixView {
  MatrixView(Array a, Region part) : array(std::move(a)), region(part) {}
  // What the array's structure says.
  MatrixView(const Array& a);  // NOLINT(google-explicit-constructor)

  Array array;
  Region region;
};

// Â = diag(rows)⁻¹ A diag(cols)⁻¹. An empty vector stands for ones.
struct Scaling {
  Array rows, cols;
  double norm = 1;  // the 1-norm of Â
};

// The largest real or imaginary part in each row.
Array row_maxima(Flow& flow, const MatrixView& a);

// Powers of two near the largest element of each row, so that dividing by them rounds nothing.
Array row_sizes(Flow& flow, const MatrixView& a);

// Rounds sizes down to powers of two, in place. A zero becomes 1.
Array rounded(Flow& flow, Array sizes);

// With those rows, and columns of 1-norm 1, which is the best scaling of columns for that norm.
Scaling general_scaling(Flow& flow, const MatrixView& a, const Array& rows);

// The same with the matrix's own row sizes, reduced alike if a column would underflow. It waits, and its norm
// is infinite if the matrix is not finite.
Scaling general_scaling(Flow& flow, const MatrixView& a);

// To a unit diagonal, from the lower triangle. Waits for the norm.
Scaling hermitian_scaling(Flow& flow, const Array& a);

enum class Scale { multiply, divide };

void scale_rows(Flow& flow, const Array& sizes, Scale how, const Array& a);

// By 2^shift, and by the sizes if there are any, which are powers of two.
void scale_columns(Flow& flow, const Array& sizes, Scale how, const MatrixView& a, Index shift = 0);

// Divides the rows on the way. `to` has the tiles of `from`, and its precision or single.
void copy_scaled(Flow& flow, const Array& sizes, const Array& from, const Array& to);

// The 1-norm of each column, were the rows scaled.
Array column_sums(Flow& flow, const MatrixView& a, const Array& sizes = {}, Scale how = Scale::divide);

// |op(A)| weights.
Array weighted_row_sums(Flow& flow, const MatrixView& a, Trans trans, const Array& weights);

// The Euclidean norm of each column of a full or an upper array.
Array column_norms(Flow& flow, const Array& a);

// Waits for the largest x / y of two such vectors. 0 / 0 is 0, a NaN wins, and a survey gives 1.
double largest_ratio(Flow& flow, const Array& x, const Array& y);

struct Limits {
  double smallest = 1, largest = 1;
};

// Waits for them. A NaN makes the largest infinite. A survey, and an empty vector, give ones.
Limits limits_of(Flow& flow, const Array& sizes);

}  // namespace tileyard
