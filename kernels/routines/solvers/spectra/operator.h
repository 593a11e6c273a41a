// A matrix that an iteration knows by its products. It is scaled by a power of two, which keeps them far from
// overflow and underflow.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The routine's flow owns it. Blocks are one tile wide.
class Operator {
 public:
  struct Shape {
    std::string name;
    Index rows, cols;
    ElementType type;  // floating-point
    Index tile;        // the height of a block's tiles
  };

  Operator(Shape shape, int exponent) : shape(std::move(shape)), exponent(exponent) {}
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  ArraySpec block_spec(Index rows, Index cols) const {
    return {.rows = rows,
            .cols = cols,
            .type = shape.type,
            .tile_height = shape.tile,
            .tile_width = std::max(shape.tile, cols),
            .distribution = Distribution::row_cyclic,
            .name = shape.name};
  }

  // A new block.
  virtual Array times(Trans trans, const Array& block) const = 0;
  // For each column x of the block, the size of the terms in Aᴴ x, whose rounding error is about ε times
  // that.
  virtual Array product_sizes(const Array& block) const = 0;
  // Waits for a size that nine tenths of the columns reach, and with `rows_too` of the rows. Empty ones do
  // not count.
  virtual double small_line(bool rows_too) const = 0;

  const Shape shape;
  // The user's matrix is 2 to this power times this one. It is even, since the whole factor may not fit the
  // type where its root does.
  const int exponent;

 protected:
  // Of the elements of a float64 vector that are not zero.
  static double lowest_decile(Flow& flow, const Array& vector);
};

}  // namespace tileyard
