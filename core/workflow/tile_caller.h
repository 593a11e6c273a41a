// Turns the workflow's calls on tiles into tasks. Every agent comes here for every task, so a call only
// patches indices into arguments that were prepared before. Only the job's own stack uses it.
#pragma once

#include "core/workflow/evaluator.h"

namespace tileyard::workflow {

class TileCaller {
 public:
  TileCaller(const Code& code, WorkflowRuntime& runtime, const Variables& variables, Evaluator& evaluator);

  // Adds the task of code.tile_calls[index]. A survey leaves out one that depends on an unknown index.
  void call(std::size_t index) {
    Site& site = sites_[index];
    if (site.epoch != variables_.epoch()) [[unlikely]]
      prepare(site);
    if (!(site.plain && patch(site)) && !select_all(site)) return runtime_.inexact();
    if (site.varies && !vary(site)) return runtime_.inexact();
    if (speculating && !within_arrays(site)) [[unlikely]]
      return;
    detail::check(flow_->host->call(flow_, site.kernel, site.arguments.data(), site.count,
                                    site.has_options ? &site.options : nullptr));
  }

  // Adds the tasks of the same call for `count` values of a loop's counter, from its present one on, as one
  // range call. False, with nothing added, unless the tiles move evenly with the counter and all else stays.
  bool call_each(std::size_t index, Slot counter, ty_value& value, Index stride, Index count);

  // Set while a survey runs steps that the job may never come to. A condition that the survey could not
  // decide may be what guards their indices, so calls on tiles that do not exist are left out.
  bool speculating = false;

 private:
  // One tile whose indices are each a variable plus a constant.
  struct PlainTile {
    const ty_value *array, *row, *col;
    Index row_offset, col_offset;
    Index most_tile_cols;  // that the array may have, given the number of indices
    ty_tile_range* range;
  };

  struct Site {
    const TileCall* call = nullptr;
    std::uint64_t epoch = 0;  // of the parameters that `arguments` were made from
    const ty_kernel* kernel = nullptr;
    std::vector<ty_value> arguments;  // all of them, each of exactly its parameter's kind
    std::int32_t count = 0;
    bool plain = false;  // `tiles` has all of its tile arguments
    std::vector<PlainTile> tiles;
    bool varies = false;  // in more than its tiles
    bool has_options = false;
    ty_call_options options{};
    std::optional<bool> regular;  // whether it can be a range call, over the loop that it is the body of
  };

  // False if anything is out of the ordinary, which select_all then deals with.
  static bool patch(const Site& site) {
    for (const PlainTile& tile : site.tiles) {
      if (tile.array->kind != TY_ARRAY || tile.row->kind != TY_INTEGER || tile.col->kind != TY_INTEGER ||
          tile.array->as.array->tile_cols > tile.most_tile_cols ||
          __builtin_add_overflow(tile.row->as.integer, tile.row_offset, &tile.range->row) ||
          __builtin_add_overflow(tile.col->as.integer, tile.col_offset, &tile.range->col)) [[unlikely]] {
        return false;
      }
      tile.range->array = tile.array->as.array;
    }
    return true;
  }

  // These are false if an index or the array is unknown.
  bool select_all(Site& site);
  bool select(const TileArgument& tiles, ty_tile_range& range);
  bool select(const TileArgument::Axis& axis, Index& first, Index& count);

  // For the present values of the variables.
  bool locate(Site& site) { return select_all(site) && (!site.varies || vary(site)); }
  static bool within_arrays(const Site& site);
  void prepare(Site& site);
  bool vary(Site& site);
  // Fills in the indices that were left out.
  void complete(const TileArgument& tiles, ty_tile_range& range) const;
  bool refuse_unless_unknown(const TileArgument& tiles) const;

  const Code& code_;
  WorkflowRuntime& runtime_;
  ty_flow* flow_;
  const Variables& variables_;
  Evaluator& evaluator_;
  std::vector<Site> sites_;
};

}  // namespace tileyard::workflow
