// A sparse matrix: a record of ordinary arrays in compressed rows, whose shapes do not depend on the cluster.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::sparse {

struct Matrix {
  // Fails unless `value` is one. `purpose` is the routine's name.
  static Matrix of(const Value& value, std::string_view purpose);
  Record to_record(Flow& flow) const;

  std::string name;
  Index rows = 0;
  Index cols = 0;
  Index tile = 0;  // the most columns in a panel of its Cholesky factor
  Array indptr;    // int64, in one replicated tile
  Array indices;   // int32, ascending within a row
  Array data;      // floating-point, in the tiles of `indices`, which lie in blocks
};

// "K.mtx (3 x 4)".
std::string describe(const Matrix& a);

// `a` itself if it has this type.
Matrix converted(Flow& flow, Matrix a, ElementType type);

// op(A), which for `n` is `a` itself.
Matrix transposed(Flow& flow, const Matrix& a, Trans trans);

// A + factor B, with the name and the tile size of `a`. Both have one shape and type.
Matrix sum(Flow& flow, const Matrix& a, double factor, const Matrix& b);

// With the order, the type and the tile size of the square `a`.
Matrix identity_like(Flow& flow, const Matrix& a);

// A new full array of this request.
Array to_dense(Flow& flow, const Matrix& a, const ArraySpec& spec);

// The request for a vector in one tile.
ArraySpec whole_vector(Index size, ElementType type, Distribution distribution, std::string name = "");

// Records of matrices and factors carry a version, since a cluster may keep them on disk.
Record new_record(Flow& flow, std::string_view kind);
void require_known_version(const Record& record);
// What the record that holds this array is called.
std::string record_name(const Array& field);

}  // namespace tileyard::sparse
