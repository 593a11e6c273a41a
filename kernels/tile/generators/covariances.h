// The elements of a distance or covariance matrix between two tiles of points.
#pragma once

#include <memory>
#include <optional>

#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/generators/covariance.h"
#include "kernels/tile/shapes/block.h"

namespace tileyard {

// The function of the distance, in units of the `lengths`. A formula replaces the next three, and has the
// distance as its one operand. It gives float64, or complex128 for a complex block.
struct CovarianceModel {
  Tile<const double> lengths;
  Tile<const double> table;  // for a Matérn kernel with no closed form
  Metric metric = Metric::euclidean;
  std::string_view formula;
  Covariance kernel = Covariance::distance;
  double nu = 0;
  double variance = 1;
};

// With no nugget. One thread at a time.
class Covariances {
 public:
  Covariances(Tile<const double> x, Tile<const double> y, const CovarianceModel& model);
  ~Covariances();

  // The columns from `first` on.
  template <class T>
  void fill(Index first, Block<T> k);

 private:
  class Distances;

  CovarianceModel model_;
  std::unique_ptr<Distances> distances_;
  std::optional<formula::Formula> formula_;
};

// Points on the unit sphere, one coordinate after another, from latitudes and longitudes in degrees.
std::vector<double> unit_vectors(Tile<const double> points);

}  // namespace tileyard
