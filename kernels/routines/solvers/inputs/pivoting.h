#pragma once

#include <tileyard/types.h>

namespace tileyard {

enum class Pivoting { automatic, partial, tournament };
constexpr const char* choices(Pivoting) { return "auto|partial|tournament"; }

// Up to this many rows, a matrix is work for a few nodes at most, and there the two are equally fast.
constexpr bool holds_tournament(Pivoting pivoting, Index rows) {
  constexpr Index kMostRowsOfPartial = 16384;
  return pivoting == Pivoting::automatic ? rows > kMostRowsOfPartial : pivoting == Pivoting::tournament;
}

}  // namespace tileyard
