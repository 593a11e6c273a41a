// A loop over tiles, as Flow::call_each takes it. kI and kJ stand for its indices:
//
//   flow.call_each({.i = {k + 1, n}, .j = {k + 1, n}, .least_gap = 1}, gemm, a(kI, k), a(kJ, k), a(kI, kJ));
#pragma once

#include <tileyard/types.h>

#include <limits>

namespace tileyard {

// The tile indices from `begin` up to, but without, `end`.
struct Span {
  Index begin;
  Index end;
};

// start + by_i i + by_j j, of which at most one index may count.
struct Running {
  constexpr Running(Index at, Index i = 0, Index j = 0)  // NOLINT(google-explicit-constructor)
      : start(at), by_i(i), by_j(j) {}

  friend constexpr Running operator+(Running x, Index y) { return {x.start + y, x.by_i, x.by_j}; }
  friend constexpr Running operator+(Index x, Running y) { return y + x; }
  friend constexpr Running operator*(Index x, Running y) { return {x * y.start, x * y.by_i, x * y.by_j}; }
  friend constexpr Running operator-(Running x, Index y) { return x + -y; }
  friend constexpr Running operator-(Index x, Running y) { return -1 * y + x; }

  Index start, by_i, by_j;
};

inline constexpr Running kI{0, 1, 0};
inline constexpr Running kJ{0, 0, 1};

// Tiles that move with a loop's indices.
struct RunningTiles {
  RunningTiles() = default;
  RunningTiles(const ty_tile_range& at, const ty_steps& by = {})  // NOLINT(google-explicit-constructor)
      : origin(at), steps(by) {}

  ty_tile_range origin{};  // for i = j = 0
  ty_steps steps{};
};

// For each j, each i. The gaps bound i - j, which cuts a triangle or a band out of the rectangle.
struct Loop {
  Span i{0, 1};
  Span j{0, 1};
  Index least_gap = std::numeric_limits<Index>::min();
  Index most_gap = std::numeric_limits<Index>::max();
  Index priority = 0;
  RunningTiles place;  // as in CallOptions
};

}  // namespace tileyard
