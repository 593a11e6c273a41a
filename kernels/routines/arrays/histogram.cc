#include <tileyard/arrays/ndarray.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/arrays/partials.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

constinit const Kernel widen_range("widen_range");
constinit const Kernel even_edges("even_edges");
constinit const Kernel check_edges("check_edges");
constinit const Kernel count_bins("count_bins");

constexpr Index kMostBins = Index{1} << 30;

void require_real(const Array& a) {
  if (is_complex(a.type()))
    throw invalid_input(a.name(), " holds ", name_of(a.type()), ", but a histogram needs integers or floats");
}

// Every agent has all the edges, in one tile.
ArraySpec edges_spec(Index count, ElementType type) {
  return {.rows = count,
          .cols = 1,
          .type = type,
          .tile_height = count,
          .distribution = Distribution::replicated,
          .dimensions = 1,
          .name = "the edges"};
}

std::array<double, 2> range_of(Flow& flow, const Array& a) {
  std::array<double, 2> range{0, 1};
  if (a.rows() == 0 || a.cols() == 0) return range;
  const Partials ranges(flow, a, 2, 1, ElementType::float64);
  ranges.for_each_tile([&](Index i, Index j, Index lane, bool first) {
    flow.call({.place = a(i, j)}, widen_range, a(i, j), ranges.lanes()(lane, 0), first);
  });
  ranges.combine(flow, widen_range);
  flow.read(ranges.lanes(), 0, 0, std::span<double>(range));
  if (!std::isfinite(range[0]) || !std::isfinite(range[1]))
    throw invalid_input(a.name(), " holds NaN or infinity, so the range of its histogram must be given");
  return range;
}

Array make_edges(Flow& flow, const Array& a, Index bins, const Value& given_low, const Value& given_high) {
  if (bins < 1 || bins > kMostBins)
    throw invalid_input("a histogram has 1 to ", kMostBins, " bins, not ", bins);
  if (given_low.empty() != given_high.empty()) throw invalid_input("give both low and high, or neither");
  const bool given = !given_low.empty();
  auto [low, high] = given ? std::array{given_low.real(), given_high.real()} : range_of(flow, a);
  // A survey has only a stand-in for a computed end, which may lie on either side of the other.
  if (!(std::isfinite(low) && std::isfinite(high) && (low <= high || flow.surveying())))
    throw invalid_input("the range of a histogram must be finite and rising, not from ", low, " to ", high);
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  const bool single = a.type() == ElementType::float32;
  Array edges = flow.create(edges_spec(bins + 1, single ? ElementType::float32 : ElementType::float64));
  flow.call(even_edges, edges(0, 0), low, high, !given && a.rows() * a.cols() > 0);
  return edges;
}

Array take_edges(Flow& flow, const Array& bins) {
  require_real(bins);
  if (!bins.is_vector() || bins.rows() < 2)
    throw invalid_input("the edges of the bins must be a vector of at least 2, not ", describe(bins));
  Array edges = copy_as(flow, bins, edges_spec(bins.rows(), bins.type()));
  flow.call(check_edges, edges(0, 0));
  return edges;
}

// In the tiles of `a`, and in the type that they are added in.
Array fit_weights(Flow& flow, const Array& a, const Array& weights) {
  require_real(weights);
  if (weights.shape() != a.shape())
    throw invalid_input("the weights ", describe(weights), " must have the shape of ", describe(a));
  ArraySpec spec = a.spec();
  spec.type = is_integer(weights.type()) ? ElementType::int64 : ElementType::float64;
  return conform(flow, weights, spec);
}

Record histogram(Flow& flow, const NdArray& given, const Value& bins, const Value& low, const Value& high,
                 const NdValue& given_weights) {
  require_real(given);
  if (bins.is_array() && !(low.empty() && high.empty()))
    throw invalid_input("the edges of the bins give the range, so leave out low and high");
  ArraySpec full = given.spec();
  full.structure = Structure::full;
  if (is_narrow(full.type)) full.type = ElementType::int32;
  const Array a = conform(flow, given, full);
  const bool weighted = !given_weights.empty();
  const Array weights = weighted ? fit_weights(flow, a, given_weights.array()) : a;
  const Array edges = bins.is_array() ? take_edges(flow, widened(flow, bins.array()))
                                      : make_edges(flow, a, whole_number(bins), low, high);

  const bool whole = is_integer(a.type()) && is_integer(edges.type());
  const Array wide =
      conform(flow, edges, edges_spec(edges.rows(), whole ? ElementType::int64 : ElementType::float64));
  const Partials counts(flow, a, edges.rows() - 1, 1, weighted ? weights.type() : ElementType::int64);
  counts.for_each_tile([&](Index i, Index j, Index lane, bool first) {
    if (first) flow.call(tile::laset, counts.lanes()(lane, 0));
    flow.call({.place = a(i, j)}, count_bins, a(i, j), weights(Span{i, weighted ? i + 1 : i}, j), wide(0, 0),
              counts.lanes()(lane, 0));
  });
  counts.combine(flow, add_sums);
  Record result = flow.record("histogram");
  result.set("counts", counts.result(flow, 1));
  result.set("edges", copy_as(flow, edges, spec_of(edges.shape(), edges.type())));
  return result;
}

TILEYARD_ROUTINE(histogram, .parameters = "A, bins=10, low=none, high=none, weights=none",
                 .summary = "The counts and edges of even bins, or of those between the edges in `bins`.");
TILEYARD_COMMAND(histogram, .topic = RoutineCommand::Topic::arrays,
                 .parameters = {{"A", "The array."},
                                {"bins", "How many even bins, or a file or @name with their edges."},
                                {"low", "The first edge of even bins. Default: the least element."},
                                {"high", "The last edge. Default: the greatest element."},
                                {"weights", "What each element adds in place of 1: a file, or @name."}},
                 .result = "H",
                 .parts = {{"counts", "The counts, which are printed if no part is written.",
                            RoutineCommand::Part::Kind::array_printed_by_default},
                           {"edges", "The edges.", RoutineCommand::Part::Kind::array_printed_by_default}},
                 .output_part = "counts",
                 .examples = {"x.npy", "@X --bins 100 --low 0 --high 4 -o counts.npy --edges edges.npy"});

}  // namespace
}  // namespace tileyard
