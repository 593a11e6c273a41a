#include "agent/simulation/kernel_times.h"

#include <cmath>

#include "core/check.h"

namespace tileyard {
namespace {

// After trials whose single runs add up to this, a new shape takes the rate of its kernel's first.
constexpr double kMostTrialSeconds = 0.6;
constexpr double kFlopsOfAFreeTrial = 2e7;
constexpr std::size_t kMostShapesTried = 32;
constexpr double kAssumedSecondsPerByte = 1e-10;
constexpr Index kGeneralTile = 512;

void mix(std::uint64_t& digest, Index part) { digest = (digest + part + 1) * 0x9e3779b97f4a7c15U; }

// The elements in `count` tiles from `first`, along one side.
Index extent(Index whole, Index tile, Index first, Index count) {
  return std::min(whole - first * tile, count * tile);
}

// Of the rows that a panel's pivots move, each tile of the column has its share, and a cache line goes with
// each element.
double bytes_of_row_exchange(const BoundCall& call) {
  const ty_tile_range &moves = call.values[0].as.tiles, &tile = call.values[2].as.tiles;
  const ty_array& a = *tile.array;
  const Index rows = a.tile_height / std::max<Index>(a.tile_rows - moves.col, 1) + 1;
  return static_cast<double>(rows * extent(a.cols, a.tile_width, tile.col, 1) * kTileAlignment);
}

double bytes_of_strip(const BoundCall& call) {
  const ty_array &from = *call.values[0].as.tiles.array, &to = *call.values[1].as.tiles.array;
  return static_cast<double>(2 * from.tile_height * std::min(from.tile_width, to.tile_width) *
                             size_of(static_cast<ElementType>(from.type)));
}

// One that touches only a small part of its tiles.
struct PartialKernel {
  std::string_view name;
  double (*bytes)(const BoundCall&);
};
constexpr auto kPartialKernels = std::to_array<PartialKernel>({{"exchange_rows", bytes_of_row_exchange},
                                                               {"cut_strip", bytes_of_strip},
                                                               {"paste_strip", bytes_of_strip}});

}  // namespace

KernelTimes::KernelTimes(const Registry& registry, double core_gflops)
    : registry_(registry), measuring_(core_gflops == 0) {
  if (!measuring_) general_ = Rate{1e-9 / core_gflops, kAssumedSecondsPerByte};
}

TaskCost KernelTimes::cost_of(const BoundCall& call, double flops, Index count) {
  const auto [entry, fresh] = kernels_.try_emplace(call.kernel);
  Known& known = entry->second;
  if (fresh) {
    known.totals = {.name = call.kernel->signature.name, .plugin = !call.kernel->plugin.empty()};
    const auto* partial = std::ranges::find(kPartialKernels, known.totals.name, &PartialKernel::name);
    if (!known.totals.plugin && partial != kPartialKernels.end()) known.touched = partial->bytes;
    known.tried = measuring_ && can_be_tried(*call.kernel);
  }
  std::uint64_t types = 0;
  std::uint64_t shapes = 0;
  double bytes = 0;
  for (const ty_kernel::TileParameter& parameter : call.kernel->tile_parameters) {
    const ty_tile_range& range = call.values[parameter.position].as.tiles;
    if (range.array == nullptr) continue;
    const ty_array& a = *range.array;
    bytes += static_cast<double>(extent(a.rows, a.tile_height, range.row, range.rows) *
                                 extent(a.cols, a.tile_width, range.col, range.cols) *
                                 size_of(static_cast<ElementType>(a.type)));
    mix(types, a.type);
    mix(shapes, std::min(extent(a.rows, a.tile_height, range.row, 1), kLargestTrialTile));
    mix(shapes, std::min(extent(a.cols, a.tile_width, range.col, 1), kLargestTrialTile));
    mix(shapes, std::min(range.rows * range.cols, kLongestTrialRange));
  }
  for (std::size_t position = 0; position < call.values.size(); ++position) {
    if (!call.kernel->signature.parameters[position].choices.empty())
      mix(types, call.values[position].as.integer);
  }
  shapes ^= types;
  if (known.touched != nullptr) bytes = known.touched(call);
  Rate rate;
  if (!known.tried)
    rate = general_rate();
  else if (const auto found = known.by_shapes.find(shapes); found != known.by_shapes.end())
    rate = found->second;
  else
    rate = known.by_shapes.emplace(shapes, find_rate(known, call, types, flops)).first->second;

  // A plugin's inspector may return anything.
  flops = std::isfinite(flops) ? std::clamp(flops, 0.0, 1e30) : 0;
  const double seconds =
      std::max(flops * rate.per_flop, bytes * (rate.per_byte > 0 ? rate : general_rate()).per_byte);
  known.totals.tasks += count;
  known.totals.seconds += seconds * static_cast<double>(count);
  known.totals.flops += flops * static_cast<double>(count);
  known.totals.measured &= rate.measured;
  const auto pieces = static_cast<std::int32_t>(std::lround(rate.subtasks.parallelism));
  return {seconds, pieces > 1 ? seconds * rate.subtasks.shared : 0, pieces,
          static_cast<std::int32_t>(std::lround(rate.subtasks.phases)), flops};
}

KernelTimes::Rate KernelTimes::find_rate(Known& known, const BoundCall& call, std::uint64_t types,
                                         double flops) {
  const auto first = known.first_by_types.find(types);
  if (first != known.first_by_types.end() &&
      ((trial_seconds_ > kMostTrialSeconds && flops > kFlopsOfAFreeTrial) ||
       known.by_shapes.size() >= kMostShapesTried))
    return first->second;
  const std::optional<Trial> trial = try_kernel(call);
  if (!trial) return first != known.first_by_types.end() ? first->second : general_rate();
  trial_seconds_ += trial->seconds;
  Rate rate = trial->flops > 0 ? Rate{trial->seconds / trial->flops, 0, true}
                               : Rate{0, trial->seconds / static_cast<double>(trial->bytes), true};
  rate.subtasks = trial->subtasks;
  known.first_by_types.try_emplace(types, rate);
  return rate;
}

const KernelTimes::Rate& KernelTimes::general_rate() {
  if (general_) return *general_;
  const FlowArray array(
      ArrayId{1},
      *Layout::resolve({.rows = kGeneralTile, .cols = kGeneralTile, .tile_height = kGeneralTile}, 1), "A");
  const ty_value tile{TY_TILES, {.tiles = {&array, 0, 0, 1, 1}}};
  const std::array arguments{tile, tile, tile};
  BoundCall gemm;
  const bool bound =
      !gemm.bind({*find_function(registry_.kernels(), "gemm", Supplier::release), arguments, {}, 0});
  const std::optional<Trial> trial = bound ? try_kernel(gemm) : std::nullopt;
  check(trial.has_value(), "gemm takes three square tiles");
  return general_.emplace(Rate{trial->seconds / trial->flops, try_memory()});
}

std::vector<KernelTotals> KernelTimes::totals() const {
  std::vector<KernelTotals> all;
  all.reserve(kernels_.size());
  for (const auto& [kernel, known] : kernels_) all.push_back(known.totals);
  std::ranges::sort(all, [](const KernelTotals& a, const KernelTotals& b) {
    return a.seconds != b.seconds ? a.seconds > b.seconds : a.name < b.name;
  });
  return all;
}

}  // namespace tileyard
