// One tile of a distance or covariance matrix.
#include <tileyard/kernel.h>

#include "kernels/tile/generators/covariances.h"
#include "kernels/tile/generators/matern.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

void fill_with_nugget(Covariances covariances, double nugget, Tile<void> any) {
  with_floating_type(any.type(), [&]<class T>() {
    const Tile<T> k = any.as<T>();
    covariances.fill<T>(0, k);
    for_each_on_diagonal(k, [&](Index i, Index j) { k(i, j) += element_cast<T>(nugget); });
  });
}

void pairwise(Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
              Tile<const double> table, Tile<void> k, Covariance kernel, double nu, double variance,
              double nugget, Metric metric) {
  fill_with_nugget({x, y, {lengths, table, metric, "", kernel, nu, variance}}, nugget, k);
}

void pairwise_formula(Tile<const double> x, Tile<const double> y, Tile<const double> lengths, OutTile<void> k,
                      std::string_view text, double nugget, Metric metric) {
  require_fit(!text.empty());
  fill_with_nugget({x, y, {lengths, lengths, metric, text}}, nugget, k);
}

double inspect_points(TileShape x, TileShape y, TileShape lengths, TileShape k, std::string_view /*formula*/,
                      double /*nugget*/, Metric metric) {
  require_fit(x.rows() == k.rows() && y.rows() == k.cols() && x.cols() == y.cols());
  require_fit(lengths.size() == 1 || lengths.size() == x.cols());
  require_fit(metric == Metric::euclidean || x.cols() == 2);
  return 3 * volume(k.rows(), k.cols(), x.cols());
}

double inspect_pairwise(TileShape x, TileShape y, TileShape lengths, TileShape table, TileShape k,
                        Covariance kernel, double nu, double /*variance*/, double nugget, Metric metric) {
  require_fit(kernel != Covariance::matern || matern::has_closed_form(nu) ||
              table.size() == matern::kTableSize);
  return inspect_points(x, y, lengths, k, "", nugget, metric);
}

void matern_table(Tile<double> table, double nu) { matern::make_table(nu, {table.begin(), table.end()}); }

double inspect_table(TileShape table, double nu) {
  require_fit(table.size() == matern::kTableSize);
  if (!(nu > 0 && nu < matern::kInfiniteSmoothness)) throw invalid_input("there is no table for nu = ", nu);
  return 0;
}

TILEYARD_KERNEL(pairwise, .parameters = "X, Y, lengths, table, K, kernel, nu, variance, nugget, metric",
                .summary = "One tile of the routine of the same name.",
                .inspect = inspector<inspect_pairwise>);
TILEYARD_KERNEL(pairwise_formula, .parameters = "X, Y, lengths, K, formula, nugget, metric",
                .summary = "One tile of the routine pairwise, with a formula for its kernel.",
                .inspect = inspector<inspect_points>);
TILEYARD_KERNEL(matern_table, .parameters = "table, nu",
                .summary = "Tabulates the Matern function for pairwise.",
                .inspect = inspector<inspect_table>);

}  // namespace
}  // namespace tileyard
