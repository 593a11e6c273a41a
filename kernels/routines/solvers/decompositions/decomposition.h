// All eigenvalues or singular values of a dense matrix, and then any of their vectors. In two stages, the
// matrix becomes a band and the band two diagonals, which divide and conquer solves.
#pragma once

#include <optional>

#include "kernels/routines/solvers/decompositions/band_reduction.h"
#include "kernels/routines/solvers/decompositions/merge_tree.h"

namespace tileyard {

// The request for the array that a Decomposition works in, given the tile size of the user's matrix.
ArraySpec spec_to_decompose(Index rows, Index cols, ElementType type, Index tile, bool hermitian,
                            std::string_view name);

// The routine's flow owns it.
class Decomposition {
 public:
  // `work` is from spec_to_decompose: lower for a Hermitian matrix, and otherwise full and not wide. It is
  // not empty, and is destroyed. Waits for its largest element, and fails unless that is finite.
  Decomposition(Flow& flow, Array work, bool with_vectors);

  // Waits for the values above `low` and up to `high`. A survey gives all.
  Choice within(double low, double high) const;
  // Comes before the rest.
  void choose(const Choice& choice);
  // A new float64 vector. Values that overflow are infinite.
  Array values() const;
  // A new array of the chosen eigenvectors or right vectors, in any layout. Each side can be had once.
  Array vectors() { return vectors_of(right_, false, 0); }
  // With `more` columns, which are orthogonal to all the left vectors.
  Array left_vectors(Index more = 0) { return vectors_of(left_, true, more); }

 private:
  struct Side {
    std::optional<PanelReflectors> panels;
    SweepReflectors sweeps;
  };

  Array vectors_of(Side& side, bool left, Index more);

  Flow& flow_;
  const ElementType type_;
  const Index rows_, tile_;
  int exponent_;  // the matrix is 2 to this power times the one that is decomposed
  Side left_, right_;
  std::optional<Band> band_;
  std::optional<MergeTree> tree_;
  MergeTree::Chosen chosen_;
};

}  // namespace tileyard
