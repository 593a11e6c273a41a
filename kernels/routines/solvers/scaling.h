// Equilibration, so that a matrix is judged by what it is, and not by the units of its rows and columns.
// Matrices here are floating-point, full or symmetric, and not replicated. Sizes are float64 vectors.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Â = diag(rows)⁻¹ A diag(cols)⁻¹. An empty vector stands for ones.
struct Scaling {
  Array rows, cols;
  double norm = 1;  // the 1-norm of Â
};

// Powers of two near the largest element of each row, so that dividing by them rounds nothing.
Array row_sizes(Flow& flow, const Array& a);

// Powers of two near |A| weights, for a full array.
Array weighted_row_sizes(Flow& flow, const Array& a, const Array& weights);

// With those rows, and columns of 1-norm 1, which is the best scaling of columns for that norm.
Scaling general_scaling(Flow& flow, const Array& a, const Array& rows);

// To a unit diagonal. Waits for the norm.
Scaling hermitian_scaling(Flow& flow, const Array& a);

enum class Scale { multiply, divide };

void scale_rows(Flow& flow, const Array& sizes, Scale how, const Array& a);

// Divides the rows on the way. `to` has the tiles of `from`, and its precision or single.
void copy_scaled(Flow& flow, const Array& sizes, const Array& from, const Array& to);

// The 1-norm of each column, were the rows scaled.
Array column_sums(Flow& flow, const Array& a, const Array& sizes = {}, Scale how = Scale::divide);

// The Euclidean norm of each column of a full or an upper array.
Array column_norms(Flow& flow, const Array& a);

// Waits for the largest x / y of two such vectors. 0 / 0 is 0, a NaN wins, and a survey gives 1.
double largest_ratio(Flow& flow, const Array& x, const Array& y);

}  // namespace tileyard
