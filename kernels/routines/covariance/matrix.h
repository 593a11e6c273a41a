// A compressed covariance or its Cholesky factor, as a record of arrays whose shapes do not depend on the
// cluster.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/generators/covariance.h"

namespace tileyard::compressed {

// The points of the rows or of the columns, in the order of a k-d tree.
struct Points {
  // From finite points in the user's order.
  static Points of(Flow& flow, const Array& given, const Array& lengths, Metric metric, Index tile);

  Index count() const { return sorted.rows(); }
  Index tile() const { return sorted.tile_height(); }

  Array sorted;  // float64, with all coordinates in one tile column
  Array order;   // the user's number for each, in one replicated tile
  Array sample;  // some from all over, in one tile
};

// The function of the distance, as in kernels/tile/generators/covariances.h.
struct Model {
  Array lengths, table;
  Metric metric = Metric::euclidean;
  std::string formula;
  Covariance kernel = Covariance::distance;
  double nu = 0, variance = 1, nugget = 0;

  // Calls a kernel whose parameters begin with two tiles of points and these.
  template <class... Rest>
  void call(Flow& flow, const CallOptions& options, const Kernel& function, ty_tile_range x, ty_tile_range y,
            const Rest&... rest) const {
    flow.call(options, function, x, y, lengths(0, 0), table(0, 0), metric, formula, kernel, nu, variance,
              nugget, rest...);
  }
};

struct Matrix {
  // Fails unless `value` is one. `purpose` is the routine's name.
  static Matrix of(const Value& value, std::string_view purpose);
  Record to_record(Flow& flow) const;
  // "K (3 x 4)".
  std::string describe() const;

  std::string name;
  ElementType type = ElementType::float64;
  double tol = 0;
  bool symmetric = false;  // the columns are then the rows
  Points rows, cols;
  Model model;

  // Packed, with tile rows dealt to the agents. A matrix has them only once it has been compressed.
  Array tiles;
  bool is_factor = false;
  // What was found in making them, by the names that the manual gives.
  std::vector<std::pair<std::string, Value>> findings;
  double finding(std::string_view which) const;
};

// The side of the tiles for so many points.
Index default_tile(Index count);

}  // namespace tileyard::compressed
