// Elements that vectors of indices choose. Each task moves those that one tile of indices finds in one tile.
#include "kernels/routines/elements/indexing.h"

#include <tileyard/arrays/ndarray.h>

#include <numeric>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/copy_order.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/elements/evaluate.h"
#include "kernels/tile/copies/places.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel count_up("count_up");
constinit const Kernel locate("locate");
constinit const Kernel move_elements("move_elements");
constinit const Kernel count_true("partial_sums");
constinit const Kernel list_nonzero("list_nonzero");

// Scattered indices make a task for each pair of tiles, so a long vector gets few tiles.
Index tile_for_many(Index count, Index least) {
  return std::max(least, std::min(count / 64, Index{1} << 17));
}

// Where indices lead, along one direction of an array or among all its elements.
struct Route {
  struct Leg {
    Index chosen, indexed;  // a tile of the chosen elements, and one of the array
  };

  Index count = 0, tile = 0;
  Array places;  // empty if everything is chosen
  std::vector<Leg> legs{{0, 0}};

  // The loop over a direction in which everything is chosen.
  Span loop() const { return {0, places.empty() ? (count + tile - 1) / tile : 1}; }
  ty_tile_range places_for(const Leg& leg, const Array& any) const {
    return places.empty() ? any(Span{0, 0}, 0) : places(leg.chosen, 0);
  }
};

// Waits for the indices, so that a wrong one fails the job before anything is written.
Route route_of(Flow& flow, const Value& indices, const Tiling& indexed, bool long_vector,
               bool on_diagonal = false) {
  if (indices.empty()) return {indexed.rows, indexed.height};
  const Array given = indices.array();
  if (given.cols() != 1 || !is_integer(given.type()) || given.type() == ElementType::boolean)
    throw invalid_input("indices must be a vector of integers, not ", describe(given), " of ",
                        name_of(given.type()));
  mark_counts_as_estimate(flow);
  Route route{
      given.rows(), long_vector ? tile_for_many(given.rows(), indexed.height) : indexed.height, {}, {}};
  ArraySpec spec{.rows = route.count, .cols = 1, .type = ElementType::int64, .tile_height = route.tile};
  const Array wide = conform(flow, given, spec);
  spec.cols = spec.tile_width = Places::kColumns;
  route.places = flow.create(spec);
  flow.call_each({.i = {0, wide.tile_rows()}}, locate, wide(kI, 0), route.places(kI, 0), indexed.rows,
                 indexed.cols, indexed.height, indexed.width, on_diagonal);
  for (Index k = 0; k < wide.tile_rows() && indexed.tiles() > 0; ++k) {
    std::vector<Index> reached(std::min(wide.height(k), indexed.tiles()), Places::kNoMore);
    // A survey's guess. Tile k would lie where the indices do, and so leave no room for copies.
    reached[0] = on_diagonal ? 0 : (k + 1) % indexed.tiles();
    flow.read(route.places, k * route.tile, Places::kTiles, std::span(reached));
    std::erase(reached, Places::kNoMore);
    for (const Index tile : reached) route.legs.push_back({k, tile});
  }
  if (indexed.tiles() == 0 && route.count > 0) throw invalid_input("no index lies within an extent of 0");
  return route;
}

// The part of an array that rows and columns choose, or else positions among all elements in C order.
class Part {
 public:
  Part(Flow& flow, Array a, const Value& rows, const Value& cols, const Value& elements)
      : flow_(flow), a_(std::move(a)), flat_(!elements.empty()) {
    if (flat_ && !(rows.empty() && cols.empty()))
      throw invalid_input("give rows and cols, or elements, but not both");
    const Index height = a_.tile_height(), width = a_.tile_width();
    down_ = flat_ ? route_of(flow, elements, {a_.rows(), a_.cols(), height, width}, true,
                             a_.structure() != Structure::full)
                  : route_of(flow, rows, {a_.rows(), 1, height, 1}, a_.cols() == 1);
    across_ = flat_ ? Route{1, 1} : route_of(flow, cols, {a_.cols(), 1, width, 1}, false);
  }

  ArraySpec spec() const {
    return {.rows = down_.count,
            .cols = across_.count,
            .type = a_.type(),
            .tile_height = down_.tile,
            .tile_width = across_.count == 1 ? 0 : across_.tile,
            .dimensions = flat_ || (a_.is_vector() && across_.count == 1) ? 1 : 2};
  }

  // Into `chosen`, or with `scatter` out of it. Of equal indices, the last then counts.
  void move(const Array& chosen, bool scatter) const {
    const Index kept_bytes = tile_bytes_of(chosen) * down_.loop().end * across_.loop().end +
                             (down_.places.empty() ? 0 : tile_bytes_of(down_.places));
    CopyOrder order(flow_, kept_bytes, [&](const CopyOrder::Pair& pair) {
      const Route::Leg row{pair.target_row, pair.source_row}, col{pair.target_col, pair.source_col};
      const RunningTiles part = chosen(kI + row.chosen, kJ + col.chosen);
      const RunningTiles whole =
          flat_ ? RunningTiles(a_(row.indexed % a_.tile_rows(), row.indexed / a_.tile_rows()))
                : a_(kI + row.indexed, kJ + col.indexed);
      flow_.call_each({down_.loop(), across_.loop()}, move_elements, scatter ? part : whole,
                      down_.places_for(row, a_), across_.places_for(col, a_), scatter ? whole : part, flat_,
                      scatter);
    });
    for (const Route::Leg& col : across_.legs) {
      for (const Route::Leg& row : down_.legs) order.add({row.chosen, col.chosen, row.indexed, col.indexed});
    }
    order.flush();
  }

 private:
  Flow& flow_;
  Array a_;
  bool flat_;
  Route down_, across_;
};

Array take_part(Flow& flow, const NdArray& a, const Value& rows, const Value& cols, const Value& elements) {
  ArraySpec full = a.spec();
  full.structure = Structure::full;
  const Part part(flow, conform(flow, a, full), rows, cols, elements);
  Array chosen = flow.create(part.spec());
  part.move(chosen, false);
  return chosen;
}

void set_part(Flow& flow, const NdInPlace& a, const Value& b, const Value& rows, const Value& cols,
              const Value& elements) {
  if (a.structure() != Structure::full && elements.empty())
    throw invalid_input(a.name(),
                        " stores one triangle, so only its diagonal can be set: give it the structure full");
  const Part part(flow, a, rows, cols, elements);
  const ArraySpec spec = part.spec();
  const auto shape = spec.dimensions == 1 ? std::vector{spec.rows} : std::vector{spec.rows, spec.cols};
  const bool real = a.structure() == Structure::symmetric;
  const bool ready = !real && b.is_array() && b.array().type() == a.type() && b.array().shape() == shape &&
                     b.raw().as.array != &a.info();
  const std::string cast = concat("A ", name_of(real ? real_type(a.type()) : a.type()));
  const Array values = conform(flow, (ready ? b : evaluate(flow, cast, {b}, shape)).array(), spec);
  flow.fence();  // a number that does not fit leaves A as it was
  part.move(values, true);
}

// A survey cannot know how many there are, so without `count` it takes all.
Array nonzero(Flow& flow, const NdArray& a, Index count) {
  const Index size = a.rows() * a.cols(), tile = tile_for_many(size, 1024);
  const Value truths = a.type() == ElementType::boolean ? Value(a) : evaluate(flow, "A bool", {a});
  const Array mask = flow.invoke("reshape", {truths, size, {"tile", tile}}).array();
  const Index tiles = mask.tile_rows();
  const Array counts = per_tile(flow, mask, ElementType::int64, 1, 1);
  flow.call_each(stored_tiles(mask), count_true, mask(kI, 0), counts(kI, 0), 0);
  std::vector<Index> found(tiles);
  for (Index k = 0, left = count < 0 ? size : count; k < tiles; left -= found[k++])
    found[k] = std::min(left, mask.height(k));
  if (tiles > 0) flow.read(conform(flow, counts, ElementType::int64, tiles, 1), 0, 0, std::span(found));
  mark_counts_as_estimate(flow);
  const Index total = std::reduce(found.begin(), found.end());
  if (count >= 0 && total != count)
    throw invalid_input(a.name(), " has ", total, " elements that are not zero, not ", count);
  Array positions = flow.create({.rows = total,
                                 .cols = 1,
                                 .type = ElementType::int64,
                                 .tile_height = tile_for_many(total, 256),
                                 .dimensions = 1});
  for (Index k = 0, first = 0; k < tiles; first += found[k++]) {
    if (found[k] == 0) continue;
    const Index height = positions.tile_height();
    flow.call(list_nonzero, mask(k, 0),
              positions(Span{first / height, (first + found[k] - 1) / height + 1}, 0), first);
  }
  return positions;
}

TILEYARD_ROUTINE(
    take_part, .parameters = "A, rows=none, cols=none, elements=none",
    .summary = "The rows and columns that vectors of indices choose, or elements by their places in C order.",
    .name = "take");
TILEYARD_ROUTINE(set_part, .parameters = "A, B, rows=none, cols=none, elements=none",
                 .summary = "Sets what take would choose to B, in place.");
TILEYARD_ROUTINE(
    nonzero, .parameters = "A, count=-1",
    .summary = "The places in C order of the elements that are not zero. Their count saves memory.");

}  // namespace

Array arange(Flow& flow, Index count, Index start, Index step) {
  Array numbers = flow.create({.rows = count, .cols = 1, .type = ElementType::int64, .dimensions = 1});
  flow.call_each(stored_tiles(numbers), count_up, numbers(kI, 0), start, step);
  return numbers;
}

Array take(Flow& flow, const Array& a, const Value& rows, const Value& cols) {
  return take_part(flow, NdArray(a), rows, cols, {});
}

TILEYARD_ROUTINE(arange, .parameters = "count, start=0, step=1",
                 .summary = "The integers start, start + step, ...");

}  // namespace tileyard
