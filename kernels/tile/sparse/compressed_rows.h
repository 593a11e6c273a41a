// What a kernel sees of a sparse matrix: compressed rows, whose entries are cut into tiles of equal length.
#pragma once

#include <tileyard/tile.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

namespace tileyard::sparse {

// A row or a column number. METIS counts in 32 bits too.
using Vertex = std::int32_t;
// Of rows, and of columns. One more must fit in a tile.
inline constexpr Index kMostRows = std::numeric_limits<Vertex>::max() - 1;

// Neighbouring tiles of a vector whose tile height is a power of two, indexed as the whole vector is.
template <class T>
class Chunks {
 public:
  explicit Chunks(Tiles<T> tiles) {
    if (tiles.size() == 0) return;
    const auto height = static_cast<std::uint64_t>(tiles[0].array().tile_height);
    if (tiles[0].array().cols != 1 || !std::has_single_bit(height)) {
      throw invalid_input(tiles[0].array().name, " is not part of a sparse matrix");
    }
    shift_ = std::countr_zero(height);
    begin_ = tiles[0].first_row();
    end_ = tiles[tiles.size() - 1].first_row() + tiles[tiles.size() - 1].rows();
    for (Index k = 0; k < tiles.size(); ++k) tiles_.push_back(tiles[k].data());
  }

  Index begin() const { return begin_; }
  Index end() const { return end_; }
  T& operator[](Index k) const { return tiles_[(k - begin_) >> shift_][k & mask()]; }
  // The end of the tile that holds element k.
  Index end_of_tile(Index k) const { return (k | mask()) + 1; }

  template <class U>
  void require_cut_like(const Chunks<U>& other) const {
    if (begin_ != other.begin() || end_ != other.end() || end_of_tile(0) != other.end_of_tile(0)) {
      throw invalid_input("the indices and the values of a sparse matrix must have the same tiles");
    }
  }

 private:
  Index mask() const { return (Index{1} << shift_) - 1; }

  std::vector<T*> tiles_;
  int shift_ = 0;
  Index begin_ = 0;
  Index end_ = 0;
};

// Where the entries of some rows are. Row i has those from begin(i) to end(i), by ascending column.
class Pattern {
 public:
  // Checks the rows from `first` up to `last`, which alone may be used: tile calls can change any array.
  Pattern(Tile<const Index> indptr, Tiles<const Vertex> indices, Index first, Index last, Index cols)
      : starts_(indptr.data()), columns_(indices), least_column_(cols) {
    bool sound =
        last < indptr.size() && (starts_[first] == starts_[last] ||
                                 (starts_[first] >= columns_.begin() && starts_[last] <= columns_.end()));
    sound = sound && std::is_sorted(starts_ + first, starts_ + last + 1);
    for (Index row = first; sound && row < last; ++row) {
      if (begin(row) == end(row)) continue;
      for (Index k = begin(row) + 1; k < end(row); ++k) sound &= column(k - 1) < column(k);
      least_column_ = std::min<Index>(least_column_, column(begin(row)));
      column_end_ = std::max(column_end_, Index{column(end(row) - 1)} + 1);
    }
    if (!sound || least_column_ < 0 || column_end_ > cols) {
      throw invalid_input(indptr.array().name, " and its indices do not describe a sparse matrix any more");
    }
  }
  // All rows of a square matrix.
  Pattern(Tile<const Index> indptr, Tiles<const Vertex> indices)
      : Pattern(indptr, indices, 0, indptr.size() - 1, indptr.size() - 1) {}

  Index begin(Index row) const { return starts_[row]; }
  Index end(Index row) const { return starts_[row + 1]; }
  const Vertex& column(Index k) const { return columns_[k]; }
  const Chunks<const Vertex>& columns() const { return columns_; }
  // All entries of the checked rows lie in these columns.
  Index least_column() const { return std::min(least_column_, column_end_); }
  Index column_end() const { return column_end_; }

 private:
  const Index* starts_;
  Chunks<const Vertex> columns_;
  Index least_column_;
  Index column_end_ = 0;
};

// What the entries given for one triangle mean for the other.
enum class Mirror { general, symmetric, skew, hermitian };
constexpr const char* choices(Mirror) { return "general|symmetric|skew|hermitian"; }

}  // namespace tileyard::sparse
