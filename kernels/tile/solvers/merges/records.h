// What divide and conquer knows of each of a matrix's n values. An array of float64 with n columns holds one
// record in each, so whole numbers are doubles too.
//
// A merge joins the vectors of two halves as diag(Z₁, Z₂) S. Its factor S is never stored: element (i, j)
// follows from Row i and Column j. Singular triplets have a left and a right factor. Each half of a
// bidiagonal matrix but the last gives up its last row to a merge, and so its last triplet is a null one.
#pragma once

#include <tileyard/tile.h>

#include <cstring>
#include <span>
#include <vector>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard::merge {

// An element of the diagonal, and the next of the diagonal beside it.
struct Line {
  double diagonal, beside;
};

// A value, and the first and the last element of its (right) vector. Eigenvalues ascend, and singular values
// descend.
struct Ends {
  double value, first, last;
};

// Of the secular equation that deflation leaves. The last three are the same in all.
struct Pole {
  double d, z;
  double count, rho, exponent;  // poles and rho are divided by 2 to that power
};

// Vectors whose values lie too close form a chain. Rotations leave one of them a pole, and deflate the
// others.
struct Row {
  double pole = -1;  // of its chain, if any
  double share = 0;  // of the vector in that pole's
  double chain = -1, place = 0, z = 0;
  double d = 1024;             // of the pole; otherwise far from any root
  double right = 0, left = 0;  // the numerators of its elements
};

// A root, at `offset` from the pole `origin`; or a deflated vector, which is `earlier` times z for the rows
// before its place in its chain, and `own` for the row there.
struct Column {
  double value = 0;
  double origin = 0, offset = 0, right = 1, left = 1;  // the last two scale a root's vectors
  double chain = -1, place = 0, earlier = 0, own = 1;
  double null = 0;  // then its left vector is only that row
};

template <class Record>
inline constexpr Index kNumbers = sizeof(Record) / sizeof(double);

// d - λ, or d² - σ², without cancellation.
inline double gap(double d, const Column& root, bool singular) {
  const double difference = (d - root.origin) - root.offset;
  return singular ? difference * (d + root.origin + root.offset) : difference;
}

template <class Record>
std::vector<Record> records_in(const Tile<const double>& tile) {
  std::vector<Record> records(tile.cols());
  std::memcpy(static_cast<void*>(records.data()), tile.data(), records.size() * sizeof(Record));
  return records;
}

template <class Record>
std::vector<Record> records_in(const Tiles<const double>& tiles) {
  std::vector<Record> records;
  for (Index k = 0; k < tiles.size(); ++k) {
    const std::vector<Record> part = records_in<Record>(tiles[k]);
    records.insert(records.end(), part.begin(), part.end());
  }
  return records;
}

template <class Record>
void store(const Record* records, const Tile<double>& tile) {
  std::memcpy(tile.data(), records, tile.cols() * sizeof(Record));
}

template <class Record>
void store(const std::vector<Record>& records, const Tiles<double>& tiles) {
  for (Index k = 0; k < tiles.size(); ++k)
    store(&records[tiles[k].first_col() - tiles[0].first_col()], tiles[k]);
}

// For inspectors: how many records there are.
template <class Record>
Index count_in(const TileShape& tile) {
  require_fit(tile.rows() == kNumbers<Record>);
  return tile.cols();
}
template <class Record>
Index count_in(const TileShapes& tiles) {
  require_fit(tiles.size() > 0 && tiles.tile_rows() == 1);
  Index count = 0;
  for (Index k = 0; k < tiles.size(); ++k) count += count_in<Record>(tiles[k]);
  return count;
}
inline bool lies_in(const TileShape& tile, const TileShapes& range, Index count) {
  const Index within = tile.first_col() - range[0].first_col();
  return within >= 0 && within <= count - tile.cols();
}

[[noreturn]] inline void fail_to_converge() {
  throw Error(Reason::not_converged, "LAPACK did not converge on a part of the matrix's condensed form");
}

}  // namespace tileyard::merge
