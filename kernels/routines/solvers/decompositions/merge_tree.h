// Divide and conquer for a tridiagonal or a bidiagonal matrix. The graph is the same whatever is deflated.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/merges/handles.h"

namespace tileyard {

// `count` values from the `first` on, in this order. Eigenvalues are found ascending, and singular values
// descending.
struct Choice {
  Index first = 0, count = 0;
  Order order = Order::as_found;
  double centre = 0;
};

// The routine's flow owns it. Leaves are tiles, and each merge joins two halves of a span of them.
class MergeTree {
 public:
  struct Chosen {
    Array values;   // a float64 vector
    Array columns;  // in the same tiles
  };

  // Finds all values, in about n² operations.
  MergeTree(Flow& flow, Array lines, bool singular);

  // Waits for how many values are at most each bound.
  std::pair<Index, Index> count_up_to(double low, double high) const;
  Chosen choose(const Choice& choice, Index tile) const;
  // A new real array of the chosen vectors, or of their left ones, with whole tile columns on each agent.
  Array vectors(const Chosen& chosen, ElementType type, bool left) const;

 private:
  // The nodes that are equally far from the root, and their records.
  struct Level {
    std::vector<Span> nodes;
    Array ends, rows, columns;
  };

  // The tile rows of a matrix from `first` on.
  struct Rows {
    Array array;
    Index first = 0;
  };

  template <class Record>
  Array new_records(Index count, Index tile) const;
  void merge(const Level& level, const Level& below) const;
  // The vectors of a level's nodes within `part`, each in its own rows and from the first column on.
  Rows node_vectors(std::size_t depth, Span part, ElementType type, bool left) const;
  void multiply(Span half, const Rows& z, const Array& rows, const Array& columns, Span wanted,
                const Rows& product, bool left) const;
  void solve_leaf(Index k, const Array& ends, const Rows& z, bool left) const;

  Flow* flow_;
  Array lines_;
  bool singular_;
  std::vector<Level> levels_;
};

}  // namespace tileyard
