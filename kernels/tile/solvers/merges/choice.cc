// Which of the last merge's columns are wanted.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>

#include "kernels/tile/solvers/merges/handles.h"
#include "kernels/tile/solvers/merges/records.h"

namespace tileyard::merge {
namespace {

// Counts from `first` in that order. Of two at one distance from the centre, the larger goes first.
void choose_columns(Tiles<const double> all, OutTile<double> chosen, OutTile<double> values, Order order,
                    Index first, double centre) {
  std::vector<Column> columns = records_in<Column>(all);
  if (order != Order::as_found) std::ranges::reverse(columns);
  if (order == Order::farthest || order == Order::nearest) {
    // A centre far outside would round all distances to one number.
    if (order == Order::nearest)
      centre = std::max(std::min(centre, columns.front().value), columns.back().value);
    const double sign = order == Order::nearest ? 1 : -1;
    std::ranges::stable_sort(columns, {},
                             [&](const Column& column) { return sign * std::abs(column.value - centre); });
  }
  const Column* const own = &columns[first + chosen.first_col()];
  store(own, chosen);
  for (Index k = 0; k < values.size(); ++k) values[k] = own[k].value;
}

void count_values(Tiles<const double> all, OutTile<Index> counts, double low, double high) {
  const std::vector<Column> columns = records_in<Column>(all);
  counts[0] = std::ranges::count_if(columns, [&](const Column& column) { return column.value <= low; });
  counts[1] = std::ranges::count_if(columns, [&](const Column& column) { return column.value <= high; });
}

double inspect_choice(TileShapes all, TileShape chosen, TileShape values, Order /*order*/, Index first) {
  require_fit(values.size() == count_in<Column>(chosen) && first >= 0 &&
              first <= count_in<Column>(all) - chosen.first_col() - chosen.cols());
  return 0;
}
double inspect_count(TileShapes all, TileShape counts) {
  require_fit(count_in<Column>(all) > 0 && counts.size() == 2);
  return 0;
}

TILEYARD_KERNEL(choose_columns, .parameters = "columns, chosen, values, order=as_found, first=0, centre=0",
                .summary = "One tile of the wanted columns of a merge, and their values.",
                .inspect = inspector<inspect_choice>);
TILEYARD_KERNEL(count_values, .parameters = "columns, counts, low, high",
                .summary = "How many of a merge's values are at most each of two bounds.",
                .inspect = inspector<inspect_count>);

}  // namespace
}  // namespace tileyard::merge
