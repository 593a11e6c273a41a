#include "kernels/tile/blas/packed_tiles.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <vector>

#include "kernels/tile/blas/blas.h"

namespace tileyard::blas {
namespace {

constexpr Index kSize = PackedTiles::kLarge;

TEST_CASE("a tile gets a place when it comes back, and is found there afterwards") {
  PackedTiles tiles;
  CHECK(tiles.find(1, kSize).data == nullptr);
  const PackedTiles::Place second = tiles.find(1, kSize);
  REQUIRE(second.data != nullptr);
  CHECK_FALSE(second.filled);
  const PackedTiles::Place third = tiles.find(1, kSize);
  CHECK(third.data == second.data);
  CHECK(third.filled);
}

TEST_CASE("a small tile gets a place at once") {
  PackedTiles tiles;
  const PackedTiles::Place first = tiles.find(1, PackedTiles::kSmall);
  REQUIRE(first.data != nullptr);
  CHECK_FALSE(first.filled);
  CHECK(tiles.find(1, PackedTiles::kSmall).filled);
}

TEST_CASE("tiles that come back too late to be found get no place") {
  const auto [size, count] =
      GENERATE(table<Index, std::uint64_t>({{kSize, PackedTiles::kCapacity / kSize + 1}, {2 * kSize, 2}}));
  PackedTiles tiles;
  for (std::uint64_t turn = 0; turn < 40; ++turn) CHECK(tiles.find(turn % count, size).data == nullptr);
}

TEST_CASE("large tiles take turns in one place") {
  PackedTiles tiles;
  const auto settle = [&](std::uint64_t key) {
    CHECK(tiles.find(key, 2 * kSize).data == nullptr);
    CHECK_FALSE(tiles.find(key, 2 * kSize).filled);
    return tiles.find(key, 2 * kSize).data;
  };
  const double* place = settle(1);
  REQUIRE(place != nullptr);
  CHECK(settle(2) == place);
  CHECK(settle(1) == place);
}

TEST_CASE("a filled place holds what was put there for that key") {
  PackedTiles tiles;
  std::mt19937 random(1);
  int found = 0;
  for (int turn = 0; turn < 2000; ++turn) {
    const std::uint64_t key = turn / 20 + random() % 8;
    const Index size = (key % 16 == 0 ? kSize : 1) + static_cast<Index>(key * 48271 % kSize);
    const PackedTiles::Place place = tiles.find(key, size);
    if (place.data == nullptr) continue;
    if (!place.filled) std::fill_n(place.data, size, static_cast<double>(key));
    REQUIRE(std::count(place.data, place.data + size, static_cast<double>(key)) == size);
    found += place.filled ? 1 : 0;
  }
  CHECK(found > 1000);
}

TEST_CASE("stamps change no bit of a product") {
  // Several strips, several blocks, and several steps in depth, with ragged ends.
  const auto [m, n, k] = GENERATE(table<Index, Index, Index>({{64, 64, 64}, {37, 251, 301}, {1549, 5, 263}}));
  static std::uint64_t stamp = 0;
  std::mt19937 random(1);
  const auto numbers = [&](Index size) {
    std::vector<double> values(size);
    for (double& value : values) value = std::uniform_real_distribution()(random);
    return values;
  };
  const std::vector<double> a = numbers(m * k), b = numbers(k * n), c = numbers(m * n);
  const auto operand = [](const std::vector<double>& values, Trans trans, Index rows, Index cols) {
    if (trans != Trans::n) std::swap(rows, cols);
    return Block<const double>(values.data(), rows, cols, rows);
  };
  const OperandStamps stamps{++stamp, ++stamp};
  for (const Trans trans : {Trans::n, Trans::t}) {
    const auto product = [&](OperandStamps given) {
      std::vector<double> result = c;
      gemm<double>(trans, trans, -2, operand(a, trans, m, k), operand(b, trans, k, n), 0.5,
                   {result.data(), m, n, m}, given);
      return result;
    };
    const std::vector<double> expected = product({});
    for (int use = 0; use < 3; ++use) CHECK((product(stamps) == expected));
  }
}

}  // namespace
}  // namespace tileyard::blas
