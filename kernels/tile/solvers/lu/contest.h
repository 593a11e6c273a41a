// One round of tournament pivoting: partial pivoting on a copy of some rows of a panel.
#pragma once

#include <memory>
#include <numeric>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/lu/panel.h"

namespace tileyard {

// The rows are tiles of the matrix, or the winners of earlier rounds. Those come with their origins, which
// are rows of the matrix, or this for a place that is not filled.
inline constexpr Index kNoRow = -1;

template <class T>
class Contest {
 public:
  Contest(Task task, Tiles<const T> rows, Tiles<const Index> origins, Index width)
      : task_(task), tiles_(rows), width_(width) {
    for (Index t = 0; t < rows.size(); ++t) {
      const Index limit = origins.size() == 0 ? rows[t].rows() : width;
      Index count = 0;
      for (; count < limit && (origins.size() == 0 || origins[t][count] != kNoRow); ++count)
        entrants_.push_back(
            {t, count, origins.size() == 0 ? rows[t].first_row() + count : origins[t][count]});
      counts_.push_back(count);
    }
    elements_ = std::make_unique_for_overwrite<T[]>(std::ssize(entrants_) * width);
  }

  // The winners' places: fewer than the width only if there are no more rows.
  Index winners() const { return std::min<Index>(width_, std::ssize(entrants_)); }
  Index origin(Index place) const { return entrants_[order_[place]].origin; }
  // The winners' LU factors, on top.
  Block<T> work() const { return {elements_.get(), std::ssize(entrants_), width_, std::ssize(entrants_)}; }

  // Whatever their rank, the winners span all the rows.
  void play() {
    load();
    if (winners() == 0) return;
    std::vector<Index> pivots(winners());
    Panel<T>(task_, {work()}, pivots.data(), true).factor(0, winners());
    for (Index r = 0; r < winners(); ++r) std::swap(order_[r], order_[pivots[r]]);
  }

  // A column with no pivot takes a row all the same, and the rest of the panel may need that very row for a
  // later column. So this passes over such columns, and then fills their places with rows that no other
  // needs. It is not blocked, and only a singular matrix comes here.
  void play_past_zeros() {
    load();
    const Block<T> a = work();
    std::vector<Index> columns;  // of the pivots so far, whose rows are on top
    for (Index j = 0; j < width_; ++j) {
      const Index r = std::ssize(columns);
      const auto smaller = [](T x, T y) { return std::abs(x) < std::abs(y); };
      const Index best = std::max_element(a.column(j) + r, a.column(j) + a.rows, smaller) - a.column(j);
      if (a(best, j) == T(0)) continue;
      columns.push_back(j);
      swap_rows(r, best);
      for (Index i = r + 1; i < a.rows; ++i) a(i, j) /= a(r, j);
      for (Index c = j + 1; c < width_; ++c) {
        const T factor = a(r, c);
        for (Index i = r + 1; factor != T(0) && i < a.rows; ++i) a(i, c) -= a(i, j) * factor;
      }
    }
    for (Index r = std::ssize(columns) - 1; r >= 0; --r) swap_rows(r, columns[r]);
    // A row in such a place is not eliminated any further, so it takes back its later terms.
    std::vector<T> terms(width_);
    for (Index j = 0; j < width_; ++j) {
      if (std::ranges::binary_search(columns, j)) continue;
      for (Index c = j; c < width_; ++c) terms[c] = a(j, c);
      for (Index c = j; c < width_; ++c) {
        a(j, c) = 0;
        for (auto t = std::ranges::upper_bound(columns, j); t != columns.end() && *t <= c; ++t)
          a(j, c) += terms[*t] * a(*t, c);
      }
    }
  }

  // As they were before the contest.
  void copy_winners(Block<T> to) const {
    std::vector<Block<const T>> rows;
    for (Index r = 0; r < winners(); ++r) {
      const Entrant& entrant = entrants_[order_[r]];
      rows.push_back(Block<const T>(tiles_[entrant.tile]).part(entrant.row, 0, 1, width_));
    }
    by_columns([&](Index j) {
      for (Index r = 0; r < winners(); ++r) to(r, j) = rows[r](0, j);
    });
  }

 private:
  struct Entrant {
    Index tile, row, origin;
  };

  template <class Visit>
  void by_columns(const Visit& visit) const {
    constexpr Index kFlopsOfACopy = 30;
    shared::Pieces(width_, kFlopsOfACopy * std::ssize(entrants_), 16)
        .share(task_, [&](Index first, Index count) {
          for (Index j = first; j < first + count; ++j) visit(j);
        });
  }

  void load() {
    order_.resize(entrants_.size());
    std::iota(order_.begin(), order_.end(), 0);
    by_columns([&](Index j) {
      T* next = work().column(j);
      for (Index t = 0; t < tiles_.size(); ++t) next = std::copy_n(tiles_[t].column(j), counts_[t], next);
    });
  }

  void swap_rows(Index x, Index y) {
    const Block<T> a = work();
    std::swap(order_[x], order_[y]);
    for (Index j = 0; j < width_; ++j) std::swap(a(x, j), a(y, j));
  }

  Task task_;
  Tiles<const T> tiles_;
  Index width_;
  std::vector<Entrant> entrants_;
  std::vector<Index> counts_;  // by tile
  std::vector<Index> order_;   // the entrant in each row of the work
  std::unique_ptr<T[]> elements_;
};

}  // namespace tileyard
