// Sweeps of a kernel that sees a halo around its tile. The tiles never move: each saves its edges, and its
// neighbours gather their halos from those.
#include <tileyard/routine.h>
#include <tileyard/stencil.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"

namespace tileyard {
namespace {

constinit const Kernel save_edges("save_edges");
constinit const Kernel gather_halo("gather_halo");

enum class Order { jacobi, gauss_seidel };
constexpr const char* choices(Order) { return "jacobi|gauss_seidel"; }

// Along tile rows, and never against the order of the elements: a tile follows those above it and to its
// left.
template <class Visit>
void in_sweep_order(const Array& u, const Visit& visit) {
  for (Index i = 0; i < u.tile_rows(); ++i) {
    for (Index j = 0; j < u.tile_cols(); ++j) visit(i, j);
  }
}

Span around(Index k, Index count) { return {std::max<Index>(k - 1, 0), std::min(k + 2, count)}; }

void require_sweepable(const Array& u, Index sweeps, Index width) {
  if (sweeps < 0) throw invalid_input("the number of sweeps cannot be ", sweeps);
  if (u.structure() != Structure::full) {
    throw invalid_input("a stencil needs a full array, but ", u.name(), " is ", name_of(u.structure()),
                        ": redistribute it with structure=full");
  }
  if (width < 1 || (width > 1 && width > std::max(u.rows(), u.cols()))) {
    throw invalid_input("a halo in ", describe(u), " cannot have the width ", width);
  }
}

// No barrier parts the sweeps, so a tile starts its next one as soon as its neighbours allow: a wavefront.
void run_sweeps(Flow& flow, const Array& u, const Kernel& kernel, Index sweeps, Index width, Order order,
                std::vector<ty_value> arguments) {
  const ty_kernel* update = kernel.find(flow.raw());
  if (u.rows() == 0 || u.cols() == 0 || sweeps == 0) return;
  const HaloLayout layout{u.height(0), u.width(0), width};
  const Array edges = per_tile(flow, u, u.type(), 2 * (layout.rows + layout.cols), width);
  const Array halos = per_tile(flow, u, u.type(), layout.length(), width);
  arguments.insert(arguments.begin(), 2, ty_value{.kind = TY_TILES});

  const auto save = [&](Index i, Index j) { flow.call(save_edges, u(i, j), edges(i, j)); };
  const auto gather = [&](Index i, Index j) {
    flow.call(gather_halo, u(i, j), edges(around(i, u.tile_rows()), around(j, u.tile_cols())), halos(i, j));
  };
  in_sweep_order(u, save);
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    if (order == Order::jacobi) in_sweep_order(u, gather);
    in_sweep_order(u, [&](Index i, Index j) {
      if (order == Order::gauss_seidel) gather(i, j);
      arguments[0].as.tiles = u(i, j);
      arguments[1].as.tiles = halos(i, j);
      const auto count = static_cast<std::int32_t>(arguments.size());
      if (flow.raw()->host->call(flow.raw(), update, arguments.data(), count, nullptr) != 0) throw Stopped{};
      save(i, j);
    });
  }
}

void stencil(Flow& flow, const InPlace& u, std::string_view kernel, Index sweeps, Index width, Order order,
             const Value& p1, const Value& p2, const Value& p3, const Value& p4) {
  require_sweepable(u, sweeps, width);
  std::vector<ty_value> parameters{p1.raw(), p2.raw(), p3.raw(), p4.raw()};
  while (!parameters.empty() && parameters.back().kind == TY_NONE) parameters.pop_back();
  // A halo reaches only into the next tile.
  const Array tiled =
      conform(flow, u, u.type(), std::max(u.tile_height(), width), std::max(u.tile_width(), width));
  // The user chose this kernel, so a plugin's comes before a built-in one of the same name.
  const std::string name = concat("user.", kernel);
  run_sweeps(flow, tiled, Kernel(name.c_str()), sweeps, width, order, parameters);
  if (&tiled.info() != &u.info()) assign(flow, tiled, u);
}

void gauss_seidel(Flow& flow, const InPlace& u, Index sweeps) {
  require_sweepable(u, sweeps, 1);
  require_holds(u, ElementType::float32, "gauss_seidel");
  run_sweeps(flow, u, Kernel("gauss_seidel"), sweeps, 1, Order::gauss_seidel, {});
}

TILEYARD_ROUTINE(
    stencil, .parameters = "U, kernel, sweeps=1, width=1, order=jacobi, p1=none, p2=none, p3=none, p4=none",
    .summary = "Sweeps kernel(tile, halo, p1, ...) over U in place, and exchanges the halos.");
TILEYARD_ROUTINE(gauss_seidel, .parameters = "U, sweeps=1",
                 .summary = "Five-point Gauss-Seidel sweeps in place. The outer ring of U stays fixed.");

}  // namespace
}  // namespace tileyard
