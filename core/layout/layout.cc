#include "core/layout/layout.h"

#include <cmath>
#include <numeric>
#include <span>

#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr double kMaxArrayBytes = 0x1p60;
// A longer vector goes with no square matrix.
constexpr Index kLongVector = Index{1} << 22;
constexpr Index kLongVectorTile = Index{1} << 17;
// Of a thin matrix.
constexpr Index kMostSmallTiles = Index{1} << 17;
// Beyond this order, a job's few matrices would have more than kMaxTiles tiles of 1024.
constexpr Index kLargestOfSmallTiles = Index{1} << 21;

template <class... Parts>
absl::Status invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(concat(parts...));
}

Index tiles_along(Index extent, Index tile) { return extent == 0 ? 0 : (extent - 1) / tile + 1; }

absl::Status resolve_extents(ty_array& a) {
  std::fill(a.extents + (a.dimensions > 2 ? a.dimensions : 0), std::end(a.extents), 0);
  if (a.dimensions <= 2) return absl::OkStatus();
  if (a.structure != TY_FULL) return invalid("an array of ", a.dimensions, " dimensions must be full");
  // Even an empty array must let any of its extents be multiplied.
  double size = 1;
  for (const Index extent : std::span(a.extents, a.dimensions)) {
    if (extent < 0) return invalid("an array cannot have the extent ", extent);
    size *= static_cast<double>(std::max<Index>(extent, 1));
  }
  if (size > kMaxArrayBytes)
    return absl::ResourceExhaustedError(concat("an array of ", size, " elements is too large"));
  if (a.rows != a.extents[0] ||
      a.cols != std::reduce(a.extents + 1, a.extents + a.dimensions, Index{1}, std::multiplies<>())) {
    return invalid("the extents of ", a.dimensions, " dimensions do not make up ", a.rows, " x ", a.cols);
  }
  return absl::OkStatus();
}

absl::Status resolve_kinds(ty_array& a) {
  if (a.type == 0) a.type = TY_FLOAT64;
  if (a.structure == 0) a.structure = TY_FULL;
  if (a.distribution == 0) a.distribution = TY_BLOCK_CYCLIC;
  if (a.dimensions == 0) a.dimensions = 2;
  if (a.type < TY_FLOAT32 || a.type > TY_PACKED) return invalid("element type ", a.type, " is unknown");
  if (a.structure < TY_FULL || a.structure > TY_SYMMETRIC)
    return invalid("structure ", a.structure, " is unknown");
  if (a.distribution < TY_BLOCK_CYCLIC || a.distribution > TY_REPLICATED) {
    return invalid("distribution ", a.distribution, " is unknown");
  }
  if (a.dimensions < 1 || a.dimensions > TY_MAX_DIMENSIONS)
    return invalid("an array has 1 to ", TY_MAX_DIMENSIONS, " dimensions, not ", a.dimensions);
  if (absl::Status extents = resolve_extents(a); !extents.ok()) return extents;
  if (a.rows < 0 || a.cols < 0) return invalid("an array cannot be ", a.rows, " x ", a.cols);
  if (a.dimensions == 1 && (a.cols != 1 || a.structure != TY_FULL))
    return invalid("a vector is full, and has one column");
  if (a.structure == TY_SYMMETRIC && a.rows != a.cols) {
    return invalid("a symmetric array is square, not ", a.rows, " x ", a.cols);
  }
  return absl::OkStatus();
}

// For more than two dimensions. A tile is a run of one plane in C order, so a row of tiles has the lines
// along every axis but the first, and a column of tiles has those along the first. Small planes share a tile.
void choose_plane_tiles(ty_array& a) {
  constexpr Index kSmallPlane = 1024;
  constexpr Index kSharedTileElements = Index{1} << 16;
  constexpr Index kManyTiles = Index{1} << 18;
  a.tile_height = a.cols > kSmallPlane ? 1 : kSharedTileElements / std::max<Index>(a.cols, 1);
  a.tile_width = 4096;
  const Index most_tile_cols = std::max<Index>(kManyTiles / std::max<Index>(a.rows, 1), 1);
  while (tiles_along(a.cols, a.tile_width) > most_tile_cols && a.tile_width < Index{1} << 24)
    a.tile_width *= 2;
}

absl::Status resolve_tiles(ty_array& a) {
  if (a.tile_height < 0 || a.tile_width < 0) return invalid("a tile size must be positive");
  if (a.tile_height == 0 && a.tile_width == 0) {
    if (a.dimensions > 2) choose_plane_tiles(a);
    if (a.dimensions == 1 && a.rows > kLongVector) a.tile_height = kLongVectorTile;
  }
  if (a.tile_height == 0) a.tile_height = a.tile_width > 0 ? a.tile_width : default_tile_size(a.rows, a.cols);
  if (a.tile_width == 0) a.tile_width = a.tile_height;
  if (a.structure != TY_FULL && a.tile_height != a.tile_width)
    return invalid("a triangle needs square tiles");
  a.tile_rows = tiles_along(a.rows, a.tile_height);
  a.tile_cols = tiles_along(a.cols, a.tile_width);

  const auto product = [](Index x, Index y) { return static_cast<double>(x) * static_cast<double>(y); };
  const double bytes =
      product(a.rows, a.cols) * static_cast<double>(size_of(static_cast<ElementType>(a.type)));
  const std::string array = concat("a ", a.rows, " x ", a.cols, " array (", format_bytes(bytes), ")");
  if (bytes > kMaxArrayBytes) return absl::ResourceExhaustedError(array + " is too large");
  if (product(std::max<Index>(a.tile_rows, 1), std::max<Index>(a.tile_cols, 1)) > kMaxTiles) {
    return absl::ResourceExhaustedError(concat(array, " would have more than ", kMaxTiles, " tiles of ",
                                               a.tile_height, " x ", a.tile_width, ": use larger tiles"));
  }
  if (product(std::min(a.rows, a.tile_height), std::min(a.cols, a.tile_width)) > kMaxTileElements ||
      std::max(a.tile_height, a.tile_width) > kMaxTileElements) {
    return invalid("tiles of ", a.tile_height, " x ", a.tile_width, " are too large: a tile holds at most ",
                   kMaxTileElements, " elements");
  }
  return absl::OkStatus();
}

// The largest factor that is at most the square root, and at most `most`.
std::int32_t shorter_side(std::int32_t agents, Index most) {
  std::int32_t shorter = 1;
  for (std::int32_t side = 2; side * side <= agents && side <= most; ++side) {
    if (agents % side == 0) shorter = side;
  }
  return shorter;
}

// The squarest grid that the tiles can fill, longer in the array's longer direction. A square array gets more
// columns than rows, because a factorisation's work is spread evenly over tile columns but not over tile
// rows. An oblong grid moves more tiles and shares the work less evenly, so for a squarer one, up to a
// twentieth of the agents go without tiles. They can still borrow tasks. But the grid of a long array is at
// least a quarter as oblong as the array, whose few tile columns have very unequal work.
void choose_grid(ty_array& a, std::int32_t agents) {
  const bool whole_planes = a.dimensions > 2 && a.tile_rows >= agents;
  const bool tall = whole_planes || a.tile_rows > a.tile_cols;
  const Index breadth = std::min(a.tile_rows, a.tile_cols), length = std::max(a.tile_rows, a.tile_cols);
  const double aspect = static_cast<double>(length) / static_cast<double>(std::max<Index>(breadth, 1));
  const auto in_proportion = static_cast<Index>(2 * std::sqrt(agents / std::max(aspect, 1.0)));
  const Index most = whole_planes ? 1 : std::min(breadth, std::max<Index>(in_proportion, 1));
  std::int32_t used = agents, shorter = shorter_side(agents, most);
  for (std::int32_t fewer = agents - 1; fewer >= agents - agents / 20 && used > 3 * shorter * shorter;
       --fewer) {
    if (const std::int32_t side = shorter_side(fewer, most); side > shorter && most * most >= agents) {
      used = fewer;
      shorter = side;
    }
  }
  a.grid_rows = tall ? used / shorter : shorter;
  a.grid_cols = used / a.grid_rows;
}

absl::Status resolve_grid(ty_array& a, std::int32_t agents) {
  if (a.distribution != TY_BLOCK_CYCLIC) {
    a.grid_rows = a.distribution == TY_ROW_CYCLIC || a.distribution == TY_BLOCKS ? agents : 1;
    a.grid_cols = a.distribution == TY_COLUMN_CYCLIC ? agents : 1;
  } else if (a.grid_rows == 0 && a.grid_cols == 0) {
    choose_grid(a, agents);
  } else if (a.grid_rows < 1 || a.grid_cols < 1 || Index{a.grid_rows} * a.grid_cols > agents) {
    return invalid("a grid of ", a.grid_rows, " x ", a.grid_cols, " does not fit ", agents, " agents");
  }
  return absl::OkStatus();
}

}  // namespace

Index default_tile_size(Index rows, Index cols) {
  const Index extent = std::max(rows, cols);
  const Index breadth = std::min(rows, cols);
  // Moving and packing the operands of gemm costs less of a larger tile. But a small or a thin matrix needs
  // enough tiles to share out. A vector or a few columns get the tiles of the square matrix they go with.
  if (extent < 6144) return extent <= 3072 ? 256 : 512;
  if (breadth > 256 && (breadth <= 2048 || breadth < extent / 16))
    return extent / 512 > kMostSmallTiles / tiles_along(breadth, 512) ? 1024 : 512;
  // What is too large for one node needs about 256 tiles a side, to keep some thousands of cores busy.
  Index tile = std::clamp<Index>(extent / 256, 384, 1024);
  if (extent <= 65536) tile = extent <= 32768 ? 768 : 512;
  if (extent > kLargestOfSmallTiles) tile = 1536;
  // An even number of nearly equal tiles, each a whole number of BLAS's register blocks.
  const Index count = 2 * tiles_along(extent, 2 * tile);
  return 16 * tiles_along(tiles_along(extent, count), 16);
}

absl::StatusOr<Layout> Layout::resolve(const ty_array& request, std::int32_t agents) {
  ty_array info = request;
  info.name = nullptr;
  absl::Status status = resolve_kinds(info);
  if (status.ok()) status = resolve_tiles(info);
  if (status.ok()) status = resolve_grid(info, agents);
  if (!status.ok()) return status;
  return Layout(info);
}

// Column by column, with a running count of the stored tile rows in each row of the grid. Only the last tile
// row can be short.
std::vector<Index> Layout::bytes_by_agent(std::int32_t agents) const {
  std::vector<Index> bytes(agents, 0);
  if (tile_rows() == 0) return bytes;
  const Index last = tile_rows() - 1;
  const auto place = [&](Index i, Index j) { return replicated() ? 0 : index_of(owner(i, j)); };
  std::vector<Index> whole_rows(info_.grid_rows, 0);
  for (Index i = 0; i < last && structure() != Structure::upper; ++i) ++whole_rows[place(i, 0)];
  for (Index j = 0; j < tile_cols(); ++j) {
    if (j < last && structure() == Structure::upper) ++whole_rows[place(j, 0)];
    const Index first = place(0, j), each = tile_bytes(0, j);
    for (std::size_t row = 0; row < whole_rows.size(); ++row) bytes[first + row] += whole_rows[row] * each;
    if (stores(last, j)) bytes[place(last, j)] += tile_bytes(last, j);
    if (j < last && !stores(j, j + 1)) --whole_rows[place(j, 0)];
  }
  if (replicated()) std::ranges::fill(bytes, Index{bytes[0]});
  return bytes;
}

}  // namespace tileyard
