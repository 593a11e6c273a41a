#include <tileyard/kernel.h>

#include <array>
#include <cmath>

#include "kernels/tile/generators/pattern.h"
#include "kernels/tile/generators/random_bits.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// Standard normal numbers by Marsaglia and Tsang's ziggurat: the density is covered by layers of equal area,
// and nearly every point of a layer lies under it.
class Ziggurat {
 public:
  Ziggurat() {
    edge_[0] = kArea / density(kTail);
    edge_[1] = kTail;
    for (int k = 2; k < kLayers; ++k) {
      edge_[k] = std::sqrt(-2 * std::log(kArea / edge_[k - 1] + density(edge_[k - 1])));
    }
  }

  double draw(RandomBits& bits) const {
    while (true) {
      const std::uint64_t word = bits.next();
      const std::uint64_t layer = word % kLayers;
      const double x = static_cast<double>(static_cast<Index>(word) >> 11) * 0x1p-52 * edge_[layer];
      if (std::abs(x) < edge_[layer + 1]) return x;
      if (layer == 0) return std::copysign(draw_tail(bits), x);
      const double height =
          std::lerp(density(edge_[layer]), density(edge_[layer + 1]), bits.uniform<double>());
      if (height < density(x)) return x;
    }
  }

 private:
  static constexpr int kLayers = 256;
  static constexpr double kTail = 3.6541528853610088;
  static constexpr double kArea = 0.00492867323399;

  static double density(double x) { return std::exp(-x * x / 2); }

  static double draw_tail(RandomBits& bits) {
    while (true) {
      const double x = -std::log(1 - bits.uniform<double>()) / kTail;
      if (-2 * std::log(1 - bits.uniform<double>()) > x * x) return kTail + x;
    }
  }

  std::array<double, kLayers + 1> edge_{};
};

// One element from `part()`, which is called twice for a complex one.
template <class T, class Part>
T from_parts(const Part& part) {
  const auto first = element_cast<Real<T>>(part());
  if constexpr (is_complex(type_of<T>))
    return {first, element_cast<Real<T>>(part())};
  else
    return first;
}

template <class T>
T uniform(RandomBits bits) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(bits.next() >> (64 - std::numeric_limits<T>::digits));
  else
    return from_parts<T>([&] { return bits.uniform<Real<T>>(); });
}

// At most 1 in magnitude, so that n on the diagonal dominates.
template <class T>
T off_diagonal(RandomBits bits) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(bits.next() % 3) - 1;
  else
    return from_parts<T>([&] { return bits.uniform<Real<T>>() - Real<T>(0.5); });
}

template <class T, class Element>
void tabulate(Tile<T> a, const Element& element) {
  const Index rows = a.rows();
  const Index first_row = a.first_row();
  for (Index j = 0; j < a.cols(); ++j) {
    const Index col = a.first_col() + j;
    for (Index i = 0; i < rows; ++i) a(i, j) = element(first_row + i, col);
  }
}

template <class T>
void generate_as(Tile<T> a, Pattern kind, Index seed) {
  if (kind == Pattern::random) {
    tabulate(a, [=](Index i, Index j) { return uniform<T>({seed, i, j}); });
  } else if (kind == Pattern::normal) {
    static const Ziggurat ziggurat;
    tabulate(a, [=](Index i, Index j) {
      RandomBits bits(seed, i, j);
      return from_parts<T>([&] { return ziggurat.draw(bits); });
    });
  } else if (kind == Pattern::spd) {
    tabulate(a, [=](Index i, Index j) {
      return i > j ? off_diagonal<T>({seed, i, j}) : conjugate(off_diagonal<T>({seed, j, i}));
    });
  } else {
    std::fill(a.begin(), a.end(), T(kind == Pattern::ones ? 1 : 0));
  }
  for_each_on_diagonal(a, [&](Index i, Index j) {
    if (kind == Pattern::identity) a(i, j) = 1;
    if (kind == Pattern::spd) a(i, j) = element_cast<T>(a.array().rows);
    if (a.structure() == Structure::symmetric) a(i, j) = element_cast<Real<T>>(a(i, j));
  });
  if (is_half_stored(a)) complete<T>(a, a.structure());
}

void generate(Tile<void> a, Pattern kind, Index seed) {
  with_any_type(a.type(), [&]<class T>() { generate_as(a.as<T>(), kind, seed); });
}

TILEYARD_KERNEL(generate, .parameters = "A, kind, seed=0",
                .summary = "Fills a tile with values that depend only on their positions and the seed.");

}  // namespace
}  // namespace tileyard
