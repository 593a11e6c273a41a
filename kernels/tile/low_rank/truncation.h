// Finds the few directions in which a tile is large, from its products with random vectors.
#pragma once

#include <optional>

#include "kernels/tile/generators/random_bits.h"
#include "kernels/tile/low_rank/remainder.h"

namespace tileyard::low_rank {

// U is orthonormal, and the columns of V shrink from left to right.
template <class T>
struct Product {
  Buffer<T> u, v;
};

// U Vᵀ, which is within `error` of S in the Frobenius norm but for a small chance. Nothing, if it would take
// about as much memory or time as S itself.
template <class T>
std::optional<Product<T>> truncate(const Remainder<T>& s, double error, RandomBits random);

}  // namespace tileyard::low_rank
