#include "core/workflow/tile_caller.h"

#include <algorithm>
#include <limits>

#include "core/workflow/regular_calls.h"

namespace tileyard::workflow {

TileCaller::TileCaller(const Code& code, WorkflowRuntime& runtime, const Variables& variables,
                       Evaluator& evaluator)
    : code_(code),
      runtime_(runtime),
      flow_(runtime.flow().raw()),
      variables_(variables),
      evaluator_(evaluator) {
  sites_.reserve(code.tile_calls.size());
  for (const TileCall& call : code.tile_calls) sites_.push_back({.call = &call});
}

void TileCaller::prepare(Site& site) {
  const TileCall& call = *site.call;
  site.kernel = flow_->host->find_kernel(flow_, call.kernel->name.c_str());
  if (site.kernel == nullptr) throw Stopped{};
  site.arguments.clear();
  for (const Parameter& parameter : call.kernel->parameters) {
    site.arguments.push_back(parameter.takes_tiles() ? ty_value{TY_TILES, {.tiles = {.rows = 1, .cols = 1}}}
                                                     : parameter.fallback());
  }
  for (const auto& [position, expression] : call.invariant) {
    site.arguments[position] = evaluator_.evaluate(expression);
    coerce_argument(*call.kernel, position, site.arguments[position]);
  }
  site.tiles.clear();
  for (const auto& [array, position, indices, row, col] : call.tiles) {
    if (indices == 0 || row.end || col.end || row.begin.slot == kEmptySlot || col.begin.slot == kEmptySlot)
      break;
    site.tiles.push_back({&variables_[array], &variables_[row.begin.slot], &variables_[col.begin.slot],
                          row.begin.offset, col.begin.offset,
                          indices == 1 ? 1 : std::numeric_limits<Index>::max(),
                          &site.arguments[position].as.tiles});
  }
  site.plain = site.tiles.size() == call.tiles.size();
  site.count = static_cast<std::int32_t>(site.arguments.size());
  site.has_options = call.priority || call.place;
  site.varies = site.has_options || !call.varying.empty();
  site.epoch = variables_.epoch();
}

bool TileCaller::call_each(std::size_t index, Slot counter, ty_value& value, Index stride, Index count) {
  Site& site = sites_[index];
  if (!site.regular) site.regular = is_regular(*site.call, counter);
  if (!*site.regular || speculating) return false;
  // Where the last turn is at fault, plain calls find the first that is.
  const Index first = value.as.integer;
  value.as.integer = first + (count - 1) * stride;
  bool sound = false;
  try {
    sound = locate(site) && within_arrays(site);
  } catch (const Error&) {
    evaluator_.settle();
  }
  value.as.integer = first;
  std::array<ty_tile_range, Signature::kMaxParameters> last;
  for (const TileArgument& tiles : site.call->tiles)
    last[tiles.position] = site.arguments[tiles.position].as.tiles;
  const ty_tile_range last_place = site.options.place;
  if (!sound || !locate(site)) return false;

  const auto steps_to = [&](const ty_tile_range& end, const ty_tile_range& start) {
    return ty_steps{.row_by_i = (end.row - start.row) / (count - 1),
                    .col_by_i = (end.col - start.col) / (count - 1)};
  };
  std::array<ty_steps, Signature::kMaxParameters> steps;
  for (const TileArgument& tiles : site.call->tiles)
    steps[tiles.position] = steps_to(last[tiles.position], site.arguments[tiles.position].as.tiles);
  const ty_loop loop{0, count, 0, 1, 0, count, steps.data(), steps_to(last_place, site.options.place)};
  detail::check(flow_->host->call_each(flow_, site.kernel, site.arguments.data(), site.count,
                                       site.has_options ? &site.options : nullptr, &loop));
  return true;
}

bool TileCaller::within_arrays(const Site& site) {
  const auto stored = [](const ty_tile_range& tiles) {
    const ty_array& array = *tiles.array;
    if (tiles.rows == 0 || tiles.cols == 0) return true;
    if (tiles.row < 0 || tiles.col < 0 || tiles.rows > array.tile_rows - tiles.row ||
        tiles.cols > array.tile_cols - tiles.col)
      return false;
    return array.structure == TY_FULL ||
           (array.structure == TY_UPPER ? tiles.row + tiles.rows - 1 <= tiles.col
                                        : tiles.row >= tiles.col + tiles.cols - 1);
  };
  return (!site.call->place || stored(site.options.place)) &&
         std::ranges::all_of(site.arguments, [&](const ty_value& argument) {
           return argument.kind != TY_TILES || stored(argument.as.tiles);
         });
}

bool TileCaller::select_all(Site& site) {
  for (const TileArgument& tiles : site.call->tiles) {
    if (!select(tiles, site.arguments[tiles.position].as.tiles)) return false;
  }
  return true;
}

bool TileCaller::select(const TileArgument& tiles, ty_tile_range& range) {
  const ty_value& array = variables_[tiles.array];
  if (array.kind != TY_ARRAY) return refuse_unless_unknown(tiles);
  range.array = array.as.array;
  if (!select(tiles.row, range.row, range.rows) || !select(tiles.col, range.col, range.cols)) return false;
  if (tiles.indices < 2) complete(tiles, range);
  return true;
}

bool TileCaller::select(const TileArgument::Axis& axis, Index& first, Index& count) {
  if (!evaluator_.integer(axis.begin, first, "a tile's index")) return false;
  count = 1;
  if (!axis.end) return true;
  Index end = 0;
  if (!evaluator_.integer(*axis.end, end, "the end of a range")) return false;
  if (__builtin_sub_overflow(std::max(end, first), first, &count)) count = std::numeric_limits<Index>::max();
  return true;
}

bool TileCaller::vary(Site& site) {
  const TileCall& call = *site.call;
  for (const auto& [position, expression] : call.varying) {
    const Parameter& parameter = call.kernel->parameters[position];
    ty_value& argument = site.arguments[position];
    if (parameter.kind == Parameter::Kind::integer) {
      argument.kind = TY_INTEGER;
      if (!evaluator_.integer(expression, argument.as.integer, parameter.name.c_str())) return false;
      continue;
    }
    argument = evaluator_.evaluate(expression);
    if (argument.kind == kUnknown && !stand_in(parameter, argument)) return false;
    coerce_argument(*call.kernel, position, argument);
  }
  // An unknown priority changes nothing that a survey counts.
  if (call.priority && !evaluator_.integer(*call.priority, site.options.priority, "priority"))
    site.options.priority = 0;
  return !call.place || select(*call.place, site.options.place);
}

void TileCaller::complete(const TileArgument& tiles, ty_tile_range& range) const {
  if (tiles.indices == 0) {
    range.rows = range.array->tile_rows;
    range.cols = range.array->tile_cols;
  } else if (range.array->tile_cols > 1) {
    throw invalid_input(code_.names[tiles.array], " has ", range.array->tile_cols,
                        " columns of tiles, so a tile needs two indices");
  }
}

bool TileCaller::refuse_unless_unknown(const TileArgument& tiles) const {
  const ty_value& value = variables_[tiles.array];
  if (value.kind == kUnknown) return false;
  if (value.kind == TY_NONE) variables_.refuse_empty(tiles.array);
  throw invalid_input(code_.names[tiles.array], " is ", describe(value), ", which has no tiles",
                      value.kind == TY_RECORD ? ": assign one of its fields to a variable" : "");
}

}  // namespace tileyard::workflow
