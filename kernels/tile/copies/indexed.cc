// Making indices, and copying the elements that they choose.
#include <tileyard/kernel.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/tile/copies/places.h"
#include "kernels/tile/numbers/wrapping.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

void count_up(OutTile<Index> numbers, Index start, Index step) {
  for (Index k = 0; k < numbers.size(); ++k)
    numbers[k] = static_cast<Index>(wrapping(start) + wrapping(numbers.first_row() + k) * wrapping(step));
}

// As in NumPy, a negative index counts from the end.
void locate(Tile<const Index> indices, OutTile<Index> places, Index rows, Index cols, Index height,
            Index width, bool on_diagonal) {
  const Index size = rows * cols, tile_rows = Tiling{rows, cols, height, width}.tile_rows();
  std::vector<std::array<Index, 3>> found(indices.size());
  for (Index k = 0; k < indices.size(); ++k) {
    if (indices[k] < -size || indices[k] >= size) {
      throw Error(Reason::invalid_input, concat("index ", indices[k], " is out of bounds for size ", size),
                  indices.first_row() + k + 1);
    }
    const Index index = indices[k] < 0 ? indices[k] + size : indices[k], row = index / cols,
                col = index % cols;
    if (on_diagonal && row != col)
      throw invalid_input(
          "only the diagonal of an array that stores one triangle can be set: give it the structure full");
    const Index i = row / height;
    found[k] = {i + col / width * tile_rows, row % height + col % width * std::min(height, rows - i * height),
                k};
  }
  std::ranges::stable_sort(found, {}, [](const auto& place) { return place[Places::kTile]; });
  for (Index k = 0; k < indices.size(); ++k) {
    for (const Index column : {Places::kTile, Places::kOffset, Places::kPosition})
      places(k, column) = found[k][column];
  }
  Index* const reached = places.column(Places::kTiles);
  std::fill(std::unique_copy(places.begin(), places.column(1), reached), places.end(), Places::kNoMore);
}

double inspect_locate(TileShape indices, TileShape places, Index rows, Index cols, Index height,
                      Index width) {
  Index size = 0;
  require_fit(indices.cols() == 1 && places.rows() == indices.rows() && places.cols() == Places::kColumns &&
              rows >= 0 && cols >= 0 && height > 0 && width > 0 &&
              !__builtin_mul_overflow(rows, cols, &size));
  return 0;
}

// Along one direction: where each element lies in the indexed tile, and in that of the chosen ones.
struct Moves {
  // Without places, each stays where it is.
  Moves(const Tiles<const Index>& given, Index tile, Index indexed_extent, Index chosen_extent) {
    if (given.size() == 0) {
      plain.resize(std::min(indexed_extent, chosen_extent));
      std::iota(plain.begin(), plain.end(), 0);
      indexed = chosen = plain;
      return;
    }
    const Tile<const Index> places = given[0];
    require_fit(places.cols() == Places::kColumns);
    const auto [first, last] = std::equal_range(places.begin(), places.column(1), tile);
    indexed = {first + Places::kOffset * places.rows(), last + Places::kOffset * places.rows()};
    chosen = {first + Places::kPosition * places.rows(), last + Places::kPosition * places.rows()};
    require_fit(std::ranges::all_of(indexed, [&](Index k) { return k >= 0 && k < indexed_extent; }) &&
                std::ranges::all_of(chosen, [&](Index k) { return k >= 0 && k < chosen_extent; }));
  }

  std::vector<Index> plain;
  std::span<const Index> indexed, chosen;
};

// With `flat`, the places of the rows are those of elements in the whole indexed tile.
void move_elements(Tile<const void> from, Tiles<const Index> rows, Tiles<const Index> cols, Tile<void> to,
                   bool flat, bool scatter) {
  const TileShape indexed = scatter ? TileShape(to) : TileShape(from),
                  chosen = scatter ? TileShape(from) : TileShape(to);
  const ty_array& a = indexed.array();
  const Index i = indexed.first_row() / a.tile_height, j = indexed.first_col() / a.tile_width;
  const Moves down(rows, flat ? i + j * a.tile_rows : i, flat ? indexed.size() : indexed.rows(),
                   chosen.rows());
  const Moves across(cols, j, flat ? 1 : indexed.cols(), chosen.cols());
  const auto ends = [&](const Moves& moves) {
    return scatter ? std::pair(moves.chosen, moves.indexed) : std::pair(moves.indexed, moves.chosen);
  };
  const auto [from_rows, to_rows] = ends(down);
  const auto [from_cols, to_cols] = ends(across);
  with_any_type(to.type(), [&]<class T>() {
    for (std::size_t c = 0; c < to_cols.size(); ++c) {
      const T* const x = from.as<T>().column(from_cols[c]);
      T* const y = to.as<T>().column(to_cols[c]);
      for (std::size_t r = 0; r < to_rows.size(); ++r) y[to_rows[r]] = x[from_rows[r]];
    }
  });
}

// The first true element of the mask is number `first` of all.
void list_nonzero(Tile<const bool> mask, Tiles<Index> positions, Index first) {
  require_fit(positions.size() > 0);
  const Index height = positions[0].array().tile_height;
  Index next = first - positions[0].first_row();
  for (Index k = 0; k < mask.size(); ++k) {
    if (!mask[k]) continue;
    require_fit(next >= 0 && next < total_rows(positions));
    positions[next / height][next % height] = mask.first_row() + k;
    ++next;
  }
}

TILEYARD_KERNEL(count_up, .parameters = "numbers, start, step", .summary = "One tile of the routine arange.");
TILEYARD_KERNEL(locate, .parameters = "indices, places, rows, cols, height, width, on_diagonal",
                .summary = "Sorts indices by the tiles that they lead to.",
                .inspect = inspector<inspect_locate>);
TILEYARD_KERNEL(move_elements, .parameters = "from, rows, cols, to, flat, scatter",
                .summary = "Copies the elements that located indices find in a tile, or puts them there.");
TILEYARD_KERNEL(list_nonzero, .parameters = "mask, positions, first",
                .summary = "Writes the places of a tile's true elements.");

}  // namespace
}  // namespace tileyard
