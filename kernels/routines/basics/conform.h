// Copies between any two types, tilings, structures and distributions. Each task touches two tiles.
//
// A copy keeps what the source means: the missing half of a triangle is zero, and that of a symmetric array
// is the mirror image. A triangular or symmetric target takes the elements of its own triangle.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Element (i, j) of a target is op(source)(row + i row_step, col + j col_step). Steps are not zero.
struct Selection {
  Index row = 0;
  Index col = 0;
  Index row_step = 1;
  Index col_step = 1;
  Trans trans = Trans::n;
};

// Fills all of `to`, another array than `from`. The selection must lie within `from`.
void assign(Flow& flow, const Array& from, const Array& to, const Selection& selection = {});

// Always a new array.
Array copy_as(Flow& flow, const Array& a, const ArraySpec& spec);

// A new op(A) for `trans` t or c, with transposed tiles. With one dimension, `a` must be a row.
Array copy_transposed(Flow& flow, const Array& a, Trans trans, std::int32_t dimensions = 2);

// Whether `a` has the type, tile boundaries, structure and distribution of `spec`. A zero tile size matches
// any. The name and the number of dimensions do not count, nor does the grid, which depends on the cluster.
bool suits(const Array& a, const ArraySpec& spec);

// `a` itself if it suits, so write to the result only if you may write to `a`. Otherwise a copy.
Array conform(Flow& flow, const Array& a, const ArraySpec& spec);

// The same, changing only the type and the tile size. A triangle becomes full if the tiles are not square.
Array conform(Flow& flow, const Array& a, ElementType type, Index tile_height, Index tile_width);

// `a` itself, unless its type is narrow: then a copy in int32.
Array widened(Flow& flow, const Array& a);

// a.spec() with a floating-point type and square tiles.
ArraySpec square_tiled(const Array& a);

// Scratch with one full `height` x `width` tile for each tile of `a`, at the same owner.
Array per_tile(Flow& flow, const Array& a, ElementType type, Index height, Index width);

// The tile rows that are stored in tile column j, and the tile columns that are stored in tile row i.
Span stored_rows(const Array& a, Index j);
Span stored_cols(const Array& a, Index i);

// The loop over all stored tiles.
Loop stored_tiles(const Array& a);

// Calls visit(i, j) for each stored tile, column by column.
template <class Visit>
void for_each_tile(const Array& a, const Visit& visit) {
  for (Index j = 0; j < a.tile_cols(); ++j) {
    const Span rows = stored_rows(a, j);
    for (Index i = rows.begin; i < rows.end; ++i) visit(i, j);
  }
}

// Sets the diagonal to `diagonal`, and every other stored element to `others`.
void set_all(Flow& flow, const Array& a, Complex others = 0, Complex diagonal = 0);

}  // namespace tileyard
