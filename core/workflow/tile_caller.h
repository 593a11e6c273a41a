// Turns the workflow's calls on tiles into tasks. Every agent comes here for every task, so a call only
// patches indices into arguments that were prepared before. Only the job's own stack uses it.
#pragma once

#include <algorithm>
#include <limits>

#include "core/workflow/evaluator.h"

namespace tileyard::workflow {

class TileCaller {
 public:
  TileCaller(const Code& code, WorkflowRuntime& runtime, const Variables& variables, Evaluator& evaluator);

  // Adds the task of code.tile_calls[index]. A survey leaves out one that depends on an unknown index.
  void call(std::size_t index) {
    Site& site = sites_[index];
    const TileCall& call = *site.call;
    if (site.epoch != variables_.epoch()) [[unlikely]]
      prepare(site);
    for (const TileArgument& tiles : call.tiles) {
      if (!select(tiles, site.arguments[tiles.position].as.tiles)) [[unlikely]]
        return runtime_.inexact();
    }
    if (site.varies && !vary(site)) return runtime_.inexact();
    detail::check(flow_->host->call(flow_, site.kernel, site.arguments.data(), site.count,
                                    site.has_options ? &site.options : nullptr));
  }

 private:
  struct Site {
    const TileCall* call = nullptr;
    std::uint64_t epoch = 0;  // of the parameters that `arguments` were made from
    const ty_kernel* kernel = nullptr;
    std::vector<ty_value> arguments;  // all of them, each of exactly its parameter's kind
    std::int32_t count = 0;
    bool varies = false;  // in more than its tiles
    bool has_options = false;
    ty_call_options options{};
  };

  bool select(const TileArgument& tiles, ty_tile_range& range) {
    const ty_value& array = variables_[tiles.array];
    if (array.kind != TY_ARRAY) [[unlikely]]
      return refuse_unless_unknown(tiles);
    range.array = array.as.array;
    if (!select(tiles.row, range.row, range.rows) || !select(tiles.col, range.col, range.cols)) [[unlikely]]
      return false;
    if (tiles.indices < 2) complete(tiles, range);
    return true;
  }

  bool select(const TileArgument::Axis& axis, Index& first, Index& count) {
    if (!evaluator_.integer(axis.begin, first, "a tile's index")) return false;
    count = 1;
    if (!axis.end) return true;
    Index end = 0;
    if (!evaluator_.integer(*axis.end, end, "the end of a range")) return false;
    if (__builtin_sub_overflow(std::max(end, first), first, &count))
      count = std::numeric_limits<Index>::max();
    return true;
  }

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
