// Random numbers that are a function of a seed and a position, so that tiles can be made in any order.
#pragma once

#include <tileyard/types.h>

#include <limits>

namespace tileyard {

// SplitMix64, started at a point that depends on the position. It is not for cryptography.
class RandomBits {
 public:
  RandomBits(Index seed, Index row, Index col)
      : state_(mix(static_cast<std::uint64_t>(seed) + kIncrement) +
               static_cast<std::uint64_t>(row) * 0xd1b54a32d192ed03 +
               static_cast<std::uint64_t>(col) * 0xaef17502108ef2d9) {}

  std::uint64_t next() { return mix(state_ += kIncrement); }

  // In [0, 1). Both precisions take the same leading bits.
  template <class R>
  R uniform() {
    constexpr int digits = std::numeric_limits<R>::digits;
    return static_cast<R>(static_cast<Index>(next() >> (64 - digits))) / static_cast<R>(Index{1} << digits);
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace tileyard
