// The dense lower triangle of one front while it is being computed, as far as one member holds it.
#pragma once

#include <tileyard/team/member.h>

#include <optional>

#include "kernels/routines/sparse/front_mapping.h"
#include "kernels/tile/shapes/block.h"

namespace tileyard::sparse {

// The lower triangle of the reordered matrix, by columns.
template <class T>
struct LowerColumns {
  std::span<const Index> starts;
  std::span<const Vertex> rows;
  std::span<const T> values;
};

// The panels of its pivots come first, and then those of its update for the parent. Cuts and the order of
// sums depend on the front alone, so any crew computes the same bits. The member's thread owns it; one on the
// heap may belong to a subtask instead.
template <class T>
class FrontalMatrix {
 public:
  // It holds no panel yet. `rows` must outlive it.
  FrontalMatrix(const Front& front, std::span<const Vertex> rows, Index tile);

  Index panels() const { return std::ssize(panels_); }
  Index pivot_panels() const { return pivot_panels_; }
  Index start(Index p) const { return panels_[p].start; }
  Index height(Index p) const { return std::ssize(rows_) - start(p); }
  Index width(Index p) const { return panels_[p].width; }
  Index panel_of(Index column) const;

  bool holds(Index p) const { return panels_[p].data != nullptr; }
  bool holds_any(Index from = 0) const;
  // From its diagonal down.
  Block<T> panel(Index p) const { return {panels_[p].data, height(p), width(p), height(p)}; }
  bool in_global_memory() const { return !on_heap_; }
  // Null on the heap.
  const GlobalPtr<T>& pointer_to(Index p) const { return panels_[p].global; }

  void hold_on_heap();
  // Takes this member's panels from global memory. False if there is no room.
  bool hold(Member& member, const Crew& crew);
  // Moves the panels of its update from the heap to global memory. False if there is no room.
  bool move_update_off_heap(Member& member);
  // Lets go of the panels from `begin` up to `end`, and says whether all have been let go by now. With panels
  // on the heap, it does not touch the member.
  bool release(Member& member, Index begin, Index end);

  // Sets the held panels to the matrix's own entries.
  void assemble(Task task, const LowerColumns<T>& a) const;
  // Where each of these rows, which ascend, lies in this front.
  std::vector<Vertex> places_of(std::span<const Vertex> rows) const;
  // Adds the lower trapezoid of `update`, whose row and column i belong at places[i], in held panels.
  void extend_add(std::span<const Vertex> places, Block<const T> update) const;

  // L_pp = chol(F_pp),  L_ip = F_ip L_pp⁻ᴴ. Gives the front's column of a pivot that is not positive.
  std::optional<Index> factor(Task task, Index p) const;
  // F_iq -= L_ip L_qpᴴ, for the held panels q from `begin` up to `end`. `l` is panel p, wherever it lies.
  void update(Task task, Index p, Block<const T> l, Index begin, Index end) const;

 private:
  struct Panel {
    Index start;
    Index width;
    T* data = nullptr;
    GlobalPtr<T> global;
    std::unique_ptr<T[]> heap;
  };

  const Front& front_;
  std::span<const Vertex> rows_;
  Index pivot_panels_;
  std::vector<Panel> panels_;
  Index released_ = 0;
  bool on_heap_ = false;
};

}  // namespace tileyard::sparse
