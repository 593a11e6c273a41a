// The steps of a histogram.
#include <tileyard/kernel.h>

#include <cmath>
#include <limits>

#include "kernels/tile/numbers/wrapping.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class F>
void with_real_type(const TileShape& x, const F& f) {
  with_type(x.type(), [&]<class T>() {
    if constexpr (is_complex(type_of<T>))
      throw invalid_input(x.array().name, " holds complex numbers, which have no order");
    else
      f.template operator()<T>();
  });
}

// A NaN makes the range infinite.
void widen_range(Tile<const void> any, Tile<double> range, bool first) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  require_fit(range.size() == 2);
  double low = first ? kInfinity : range[0];
  double high = first ? -kInfinity : range[1];
  bool unordered = false;
  with_real_type(any, [&]<class T>() {
    for (const T element : any.as<T>()) {
      const auto x = static_cast<double>(element);
      low = std::min(low, x);
      high = std::max(high, x);
      unordered |= std::isnan(x);
    }
  });
  range[0] = unordered ? -kInfinity : low;
  range[1] = unordered ? kInfinity : high;
}

// Each rounding is that of numpy.linspace.
template <class Work, class T>
void space_evenly(Tile<T> edges, Work low, Work high) {
  const Index bins = edges.size() - 1;
  const Work step = (high - low) / static_cast<Work>(bins);
  for (Index k = 0; k <= bins; ++k) {
    edges[k] = static_cast<T>(k < bins ? static_cast<Work>(k) * step + low : high);
    if (k > 0 && !(edges[k - 1] < edges[k])) {
      throw invalid_input("the range from ", low, " to ", high, " cannot be cut into ", bins, " bins in ",
                          name_of(type_of<T>), ": ask for fewer, or give another range");
    }
  }
}

void even_edges(Tile<void> edges, double low, double high, bool single) {
  require_fit(edges.size() >= 2);
  if (edges.type() != ElementType::float32) return space_evenly(edges.as<double>(), low, high);
  if (!single) return space_evenly(edges.as<float>(), low, high);
  space_evenly(edges.as<float>(), static_cast<float>(low), static_cast<float>(high));
}

void check_edges(Tile<const void> any) {
  with_real_type(any, [&]<class T>() {
    const Tile<const T> edges = any.as<T>();
    for (Index k = 1; k < edges.size(); ++k) {
      if (!(edges[k - 1] <= edges[k]))
        throw invalid_input("the edges of the bins must not decrease, but edge ", k + 1, " does, or is NaN");
    }
  });
}

// Calls add(k, bin) for each element k that lies within the edges. The last bin includes its upper edge.
template <class T, class Edge, class Add>
void for_each_binned(Tile<const T> x, Tile<const Edge> edges, const Add& add) {
  const Index bins = edges.size() - 1;
  const Edge low = edges[0];
  const Edge high = edges[bins];
  const double scale = static_cast<double>(bins) / (static_cast<double>(high) - static_cast<double>(low));
  const Index size = x.size();
  for (Index k = 0; k < size; ++k) {
    const auto value = static_cast<Edge>(x[k]);
    if (!(value >= low && value <= high)) continue;
    // A guess that is nearly always right for even bins. It is NaN if they are infinite.
    const double guess = (static_cast<double>(value) - static_cast<double>(low)) * scale;
    Index bin = guess < static_cast<double>(bins) ? static_cast<Index>(guess) : bins - 1;
    if (bin < 0 || value < edges[bin] || value >= edges[bin + 1])
      bin = std::upper_bound(edges.begin() + 1, edges.end() - 1, value) - (edges.begin() + 1);
    add(k, bin);
  }
}

template <class Count>
void count_as(Tile<const void> x, Tiles<const void> weights, Tile<const void> edges, Tile<Count> counts) {
  const Count* weight = weights.size() > 0 ? weights[0].as<Count>().data() : nullptr;
  const auto add = [&](Index k, Index bin) {
    counts[bin] =
        static_cast<Count>(wrapping(counts[bin]) + wrapping(weight != nullptr ? weight[k] : Count{1}));
  };
  with_real_type(x, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      if (is_integer(edges.type())) return for_each_binned(x.as<T>(), edges.as<Index>(), add);
    }
    for_each_binned(x.as<T>(), edges.as<double>(), add);
  });
}

void count_bins(Tile<const void> x, Tiles<const void> weights, Tile<const void> edges, Tile<void> counts) {
  require_fit(edges.size() == counts.size() + 1 && (weights.size() == 0 || weights[0].size() == x.size()));
  if (is_integer(counts.type())) return count_as(x, weights, edges, counts.as<Index>());
  count_as(x, weights, edges, counts.as<double>());
}

TILEYARD_KERNEL(widen_range, .parameters = "X, range, first=false",
                .summary = "Widens a least and a greatest value to take in X's elements.");
TILEYARD_KERNEL(even_edges, .parameters = "edges, low, high, single=false",
                .summary = "Evenly spaced edges of bins, worked out in double or in single precision.");
TILEYARD_KERNEL(check_edges, .parameters = "edges", .summary = "Fails unless the edges are in order.");
TILEYARD_KERNEL(count_bins, .parameters = "X, weights, edges, counts",
                .summary = "Adds 1, or its weight, to the count of each element's bin.");

}  // namespace
}  // namespace tileyard
