#include "kernels/routines/sparse/frontal_matrix.h"

#include <tileyard/subtasks.h>

#include "kernels/tile/blas/blas.h"

namespace tileyard::sparse {
namespace {

// Rows in one call of BLAS. An agent's cores share a tall panel by these.
constexpr Index kSliceRows = 1024;
// A smaller front is not worth subtasks.
constexpr Index kFewestSharedRows = 128;

template <class Body>
void for_each(Task task, bool in_parallel, Index begin, Index end, const Body& body) {
  if (in_parallel && end - begin > 1) return parallel_for(task, begin, end, body);
  for (Index i = begin; i < end; ++i) body(i);
}

// Calls body(first, count) for slices of the rows from `begin` up to `end`.
template <class Body>
void for_each_slice(Task task, Index begin, Index end, const Body& body) {
  const Cuts cuts(end - begin, kSliceRows);
  for_each(task, true, 0, cuts.panels,
           [&](Index s) { body(begin + cuts.start(s), cuts.start(s + 1) - cuts.start(s)); });
}

}  // namespace

template <class T>
FrontalMatrix<T>::FrontalMatrix(const Front& front, std::span<const Vertex> rows, Index tile)
    : front_(front), rows_(rows), pivot_panels_(Cuts(front.pivots, tile).panels) {
  Index start = 0;
  for (const Cuts cuts : {Cuts(front.pivots, tile), Cuts(front.height - front.pivots, tile)}) {
    for (Index p = 0; p < cuts.panels; ++p) {
      panels_.push_back({start, cuts.start(p + 1) - cuts.start(p)});
      start += panels_.back().width;
    }
  }
}

template <class T>
Index FrontalMatrix<T>::panel_of(Index column) const {
  return std::ranges::upper_bound(panels_, column, {}, &Panel::start) - panels_.begin() - 1;
}

template <class T>
bool FrontalMatrix<T>::holds_any(Index from) const {
  return std::any_of(panels_.begin() + from, panels_.end(), [](const Panel& p) { return p.data != nullptr; });
}

template <class T>
void FrontalMatrix<T>::hold_on_heap() {
  on_heap_ = true;
  for (Index p = 0; p < panels(); ++p) {
    panels_[p].heap = std::make_unique_for_overwrite<T[]>(height(p) * width(p));
    panels_[p].data = panels_[p].heap.get();
  }
}

template <class T>
bool FrontalMatrix<T>::hold(Member& member, const Crew& crew) {
  for (Index p = 0; p < panels(); ++p) {
    if (crew.owner_of(p) != member.rank()) continue;
    panels_[p].global = member.try_allocate<T>(height(p) * width(p));
    if (!panels_[p].global) return false;
    panels_[p].data = member.local(panels_[p].global);
  }
  return true;
}

template <class T>
bool FrontalMatrix<T>::move_update_off_heap(Member& member) {
  for (Index p = pivot_panels_; p < panels(); ++p) {
    Panel& panel = panels_[p];
    panel.global = member.try_allocate<T>(height(p) * width(p));
    if (!panel.global) return false;
    panel.data = member.local(panel.global);
    std::copy_n(panel.heap.get(), height(p) * width(p), panel.data);
    panel.heap.reset();
  }
  on_heap_ = false;
  return true;
}

template <class T>
bool FrontalMatrix<T>::release(Member& member, Index begin, Index end) {
  for (Index p = begin; p < end; ++p) {
    member.deallocate(std::exchange(panels_[p].global, {}));
    panels_[p].heap.reset();
    panels_[p].data = nullptr;
  }
  released_ += end - begin;
  return released_ == panels();
}

template <class T>
void FrontalMatrix<T>::assemble(Task task, const LowerColumns<T>& a) const {
  for_each(task, front_.height >= kFewestSharedRows, 0, panels(), [&](Index p) {
    if (!holds(p)) return;
    const Block<T> f = panel(p);
    std::fill_n(f.data, f.rows * f.cols, T(0));
    if (p >= pivot_panels_) return;
    const std::span<const Vertex> rows = rows_.subspan(start(p));
    for (Index j = 0; j < f.cols; ++j) {
      for (Index k = a.starts[rows[j]]; k < a.starts[rows[j] + 1]; ++k) {
        f(std::ranges::lower_bound(rows, a.rows[k]) - rows.begin(), j) = a.values[k];
      }
    }
  });
}

template <class T>
std::vector<Vertex> FrontalMatrix<T>::places_of(std::span<const Vertex> rows) const {
  std::vector<Vertex> places(rows.size());
  auto next = rows_.begin();
  for (std::size_t i = 0; i < rows.size(); ++i, ++next) {
    if (*next != rows[i]) next = std::lower_bound(next, rows_.end(), rows[i]);
    places[i] = static_cast<Vertex>(next - rows_.begin());
  }
  return places;
}

template <class T>
void FrontalMatrix<T>::extend_add(std::span<const Vertex> places, Block<const T> update) const {
  for (Index j = 0, p = panel_of(places[0]); j < update.cols; ++j) {
    while (places[j] >= start(p) + width(p)) ++p;
    const Index top = start(p);
    T* const to = panel(p).column(places[j] - top);
    const T* const from = update.column(j);
#pragma GCC unroll 4
    for (Index i = j; i < update.rows; ++i) to[places[i] - top] += from[i];
  }
}

template <class T>
std::optional<Index> FrontalMatrix<T>::factor(Task task, Index p) const {
  const Block<T> f = panel(p), diagonal = f.part(0, 0, f.cols, f.cols);
  if (const Index info = blas::potrf<T>(diagonal); info != 0) return start(p) + info - 1;
  for_each_slice(task, f.cols, f.rows, [&](Index row, Index rows) {
    blas::trsm<T>(Side::right, Uplo::lower, Trans::c, Diag::nonunit, 1, diagonal,
                  f.part(row, 0, rows, f.cols));
  });
  return std::nullopt;
}

template <class T>
void FrontalMatrix<T>::update(Task task, Index p, Block<const T> l, Index begin, Index end) const {
  for_each(task, front_.height >= kFewestSharedRows, begin, end, [&](Index q) {
    if (!holds(q) || task.stopping()) return;
    const Block<T> f = panel(q);
    const Index top = start(q) - start(p);
    const Block<const T> across = l.part(top, 0, f.cols, l.cols);
    blas::herk<T>(Uplo::lower, Trans::n, -1, across, 1, f.part(0, 0, f.cols, f.cols));
    for_each_slice(task, f.cols, f.rows, [&](Index row, Index rows) {
      blas::gemm<T>(Trans::n, Trans::c, -1, l.part(top + row, 0, rows, l.cols), across, 1,
                    f.part(row, 0, rows, f.cols));
    });
  });
  // What was left out must not pass for a pivot that is not positive.
  if (task.stopping()) throw Stopped{};
}

template class FrontalMatrix<float>;
template class FrontalMatrix<double>;
template class FrontalMatrix<std::complex<float>>;
template class FrontalMatrix<std::complex<double>>;

}  // namespace tileyard::sparse
