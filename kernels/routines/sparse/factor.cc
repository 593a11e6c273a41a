#include "kernels/routines/sparse/factor.h"

#include <cmath>
#include <iomanip>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/sparse/multifrontal.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard::sparse {
namespace {

constinit const Kernel analyse("sparse_analyse");
constinit const Kernel permute("sparse_permute");
constinit const Kernel find_front_rows("sparse_front_rows");
constinit const Kernel sweep_page("sparse_sweep");

constexpr Index kMostSides = 32;  // in a tile; a solve reads the factor once for each tile
constexpr Index kMostSideElements = Index{1} << 27;

// In bytes.
constexpr Index kWorkForAnEntry = 24;
constexpr Index kWorkForARow = 128;
constexpr Index kLeastWork = Index{256} << 10;

Index count(double size) { return static_cast<Index>(size); }

ArraySpec table_spec(Index fronts, Distribution distribution, const std::string& name) {
  return {.rows = Front::kFields,
          .cols = fronts,
          .type = ElementType::int64,
          .tile_height = Front::kFields,
          .tile_width = std::max<Index>(fronts, 1),
          .distribution = distribution,
          .name = name + ".fronts"};
}

// "342.5 MiB".
std::string in_words(double bytes) {
  const bool large = bytes >= 0x1p30;
  return concat(std::fixed, std::setprecision(1), bytes / (large ? 0x1p30 : 0x1p20), large ? " GiB" : " MiB");
}

// Scratch for the analysis. If it does not fit, the error says its name.
Array workspace_for(Flow& flow, const Matrix& a, Index bytes) {
  constexpr ElementType kWidest = ElementType::complex128;
  ArraySpec spec = whole_vector(
      bytes / size_of(kWidest), kWidest, Distribution::single,
      concat("the workspace of ", in_words(static_cast<double>(bytes)), " for ordering ", a.name));
  spec.tile_height = std::min(spec.tile_height, Index{1} << 30);
  return flow.create(spec);
}

// Sets the factor's order and fronts. One agent finds them. A survey gets the least that a factor can take.
FactorSizes find_structure(Flow& flow, const Matrix& a, Factor& factor) {
  const auto n = static_cast<double>(a.rows),
             lower = std::max(n, std::floor(static_cast<double>(a.data.rows()) / 2));
  std::array<double, FactorSizes::kFields> found = std::bit_cast<decltype(found)>(
      FactorSizes{std::min(n, 1.0), n, lower, std::max(n, std::floor(lower / 48)), lower, lower, 0});
  const std::string graph = "the graph of " + a.name;
  const Index ends = std::min(2 * a.data.rows() + 1, kMostRows);
  const Array order = flow.create(whole_vector(a.rows, ElementType::int32, Distribution::single, graph));
  const Array table = flow.create(table_spec(a.rows, Distribution::single, a.name));
  if (a.rows > 0) {
    const Array edges = flow.create(whole_vector(ends, ElementType::int32, Distribution::single, graph));
    const Array sizes =
        flow.create(whole_vector(FactorSizes::kFields, ElementType::float64, Distribution::single));
    // That is enough for a mesh. METIS needs more where merging vertices leaves nearly all of the edges.
    for (Index bytes = kWorkForAnEntry * a.data.rows() + kWorkForARow * a.rows + kLeastWork;;
         bytes += bytes / 2) {
      const Array work = workspace_for(flow, a, bytes);
      flow.call(analyse, a.indptr(0, 0), a.indices(all_rows(a.indices), 0), order(0, 0), edges(0, 0),
                table(0, 0), sizes(0, 0), work(all_rows(work), 0), a.tile);
      flow.read<double>(sizes, 0, 0, found);
      if (std::bit_cast<FactorSizes>(found).fronts > 0) break;
    }
  }
  const auto sizes = std::bit_cast<FactorSizes>(found);
  factor.order =
      copy_as(flow, order, whole_vector(a.rows, order.type(), Distribution::replicated, a.name + ".order"));
  factor.fronts = copy_as(flow, table, table_spec(count(sizes.fronts), Distribution::replicated, a.name));
  return sizes;
}

}  // namespace

Factor Factor::of(Flow& flow, const Matrix& a) {
  mark_counts_as_estimate(flow);
  Factor factor{.name = a.name, .tile = a.tile};
  const FactorSizes sizes = find_structure(flow, a, factor);
  factor.entries = count(sizes.entries);
  flow.report("method", "sparse Cholesky");
  flow.report("factor_entries", factor.entries);
  flow.report("factor_flops", is_complex(a.data.type()) ? 4 * sizes.flops : sizes.flops);

  // If it does not fit, the error says this name.
  const double bytes = sizes.values * static_cast<double>(size_of(a.data.type()));
  ArraySpec pages =
      whole_vector(count(sizes.values), a.data.type(), Distribution::blocks, describe(factor, bytes));
  pages.tile_height = count(sizes.page);
  factor.panels = flow.create(pages);
  flow.relabel(factor.panels, Structure::full, 1, (a.name + ".panels").c_str());
  const auto replicated = [&](Index size, ElementType type, const char* field) {
    return flow.create(whole_vector(size, type, Distribution::replicated, a.name + field));
  };
  factor.front_rows = replicated(count(sizes.rows), ElementType::int32, ".front_rows");
  if (a.rows == 0) return factor;

  const Reordered lower{replicated(a.rows + 1, ElementType::int64, " reordered"),
                        replicated(count(sizes.lower_entries), ElementType::int32, " reordered"),
                        replicated(count(sizes.lower_entries), a.data.type(), " reordered")};
  {
    const Array marks = replicated(a.rows, ElementType::int32, " reordered");
    const Array orphans = replicated(factor.fronts.cols(), ElementType::int32, " reordered");
    flow.call(permute, a.indptr(0, 0), a.indices(all_rows(a.indices), 0), a.data(all_rows(a.data), 0),
              factor.order(0, 0), lower.starts(0, 0), lower.rows(0, 0), lower.values(0, 0), marks(0, 0));
    flow.call(find_front_rows, factor.fronts(0, 0), lower.starts(0, 0), lower.rows(0, 0),
              factor.front_rows(0, 0), marks(0, 0), orphans(0, 0));
  }
  set_all(flow, factor.panels);  // for the ends of pages, which no front writes
  compute_panels(flow, lower, factor);
  return factor;
}

Factor Factor::of(const Record& record) {
  require_known_version(record);
  Factor factor{.name = record_name(record["order"].array()),
                .tile = record["tile"].integer(),
                .entries = record["entries"].integer(),
                .order = record["order"].array(),
                .fronts = record["fronts"].array(),
                .front_rows = record["front_rows"].array(),
                .panels = record["panels"].array()};
  for (const auto& [name, value] : record.fields()) {
    if (name == "condition") factor.condition = value;
  }
  return factor;
}

Record Factor::to_record(Flow& flow) const {
  Record record = new_record(flow, kSparseFactor);
  record.set("rows", size()).set("cols", size()).set("entries", entries).set("tile", tile);
  record.set("order", order).set("fronts", fronts).set("front_rows", front_rows).set("panels", panels);
  if (!condition.empty()) record.set("condition", condition);
  return record;
}

Array Factor::new_side(Flow& flow) const {
  return flow.create(whole_vector(size(), panels.type(), Distribution::single));
}

Array Factor::side_from(Flow& flow, const Array& b) const {
  const Index width = std::max<Index>(size(), 1);
  Array x = b.cols() == 1
                ? new_side(flow)
                : flow.create({.rows = b.cols(),
                               .cols = size(),
                               .type = panels.type(),
                               .tile_height = std::clamp<Index>(kMostSideElements / width, 1, kMostSides),
                               .tile_width = width,
                               .distribution = Distribution::row_cyclic});
  assign(flow, b, x, {.trans = b.cols() == 1 ? Trans::n : Trans::t});
  return x;
}

Array Factor::from_side(Flow& flow, const Array& x, const ArraySpec& spec) {
  Array b = flow.create(spec);
  assign(flow, x, b, {.trans = spec.cols == 1 ? Trans::n : Trans::t});
  return b;
}

// The factor stays, and X travels. Its tiles follow one another through the pages.
void Factor::sweep(Flow& flow, const Array& x, Sweep which) const {
  for (Index j = 0; j < x.tile_rows(); ++j) {
    for (Index step = 0; step < panels.tile_rows(); ++step) {
      const ty_tile_range page = panels(which == Sweep::backward ? panels.tile_rows() - 1 - step : step, 0);
      flow.call({.place = page}, sweep_page, fronts(0, 0), front_rows(0, 0), order(0, 0), page, x(j, 0), tile,
                which);
    }
  }
}

void Factor::solve_in_place(Flow& flow, const Array& x) const {
  sweep(flow, x, Sweep::forward);
  sweep(flow, x, Sweep::backward);
}

std::string describe(const Factor& factor, double bytes) {
  return concat("the Cholesky factor of ", factor.name, ", with ", factor.entries, " entries in ",
                in_words(bytes), ",");
}

}  // namespace tileyard::sparse
