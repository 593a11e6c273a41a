#include "kernels/tile/blas/reflector_sweeps.h"

#include <algorithm>
#include <vector>

#include "kernels/tile/blas/vector_width.h"

namespace tileyard::blas {
namespace {

constexpr Index kQuad = Sweeps::kQuad;
// Columns that are turned into strips at once.
constexpr Index kStripColumns = 96;

// One row of a strip: three vectors of real numbers, or the two parts of a vector of complex ones.
template <class T, int kBytes>
struct StripRow {
  static constexpr bool kComplex = is_complex(type_of<T>);
  static constexpr int kParts = kComplex ? 2 : 3;
  static constexpr Index kLanes = kBytes / sizeof(Real<T>);
  static constexpr Index kColumns = kComplex ? kLanes : kParts * kLanes;
  using Vector [[gnu::vector_size(kBytes), gnu::may_alias]] = Real<T>;

  [[gnu::always_inline]] void add(T factor, const StripRow& x) {
    if constexpr (kComplex) {
      parts[0] += x.parts[0] * factor.real();
      parts[0] -= x.parts[1] * factor.imag();
      parts[1] += x.parts[1] * factor.real();
      parts[1] += x.parts[0] * factor.imag();
    } else {
      parts[0] += x.parts[0] * factor;
      parts[1] += x.parts[1] * factor;
      parts[2] += x.parts[2] * factor;
    }
  }

  T get(Index column) const {
    const auto* numbers = reinterpret_cast<const Real<T>*>(parts);
    if constexpr (kComplex)
      return {numbers[column], numbers[kLanes + column]};
    else
      return numbers[column];
  }
  void set(Index column, T x) {
    auto* numbers = reinterpret_cast<Real<T>*>(parts);
    numbers[column] = std::real(x);
    if constexpr (kComplex) numbers[kLanes + column] = x.imag();
  }

  alignas(kBytes) Vector parts[kParts];
};

template <class T, class Row>
[[gnu::always_inline]] inline void apply_quad(const T* v, Index rows, Row* z) {
  Row w[kQuad] = {};
#pragma GCC unroll 2
  for (Index i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (Index c = 0; c < kQuad; ++c) w[c].add(conjugate(v[i * kQuad + c]), z[i]);
  }
  const T* t = v + rows * kQuad;
#pragma GCC unroll 4
  for (Index c = 0; c < kQuad; ++c) {
    Row sum{};
#pragma GCC unroll 4
    for (Index d = c; d < kQuad; ++d) sum.add(-t[c * kQuad + d], w[d]);
    w[c] = sum;
  }
#pragma GCC unroll 2
  for (Index i = 0; i < rows; ++i) {
    Row row{};
    for (int part = 0; part < Row::kParts; ++part) row.parts[part] = z[i].parts[part];
#pragma GCC unroll 4
    for (Index c = 0; c < kQuad; ++c) row.add(v[i * kQuad + c], w[c]);
    for (int part = 0; part < Row::kParts; ++part) z[i].parts[part] = row.parts[part];
  }
}

// Calls visit(element, row of its strip, lane) for these columns of Z, a few rows at a time.
template <class T, class Row, class Visit>
[[gnu::always_inline]] inline void for_each_element(std::span<const Block<T>> z, Index first, Index count,
                                                    Row* strips, Index height, const Visit& visit) {
  constexpr Index kRun = 64;
  for (Index j = 0; j < count; j += Row::kColumns, strips += height) {
    Row* rows = strips;
    for (const Block<T>& block : z) {
      for (Index top = 0; top < block.rows; top += kRun) {
        for (Index lane = 0; lane < std::min(Row::kColumns, count - j); ++lane) {
          T* const column = block.column(first + j + lane);
          for (Index i = top; i < std::min(top + kRun, block.rows); ++i) visit(column[i], rows[i], lane);
        }
      }
      rows += block.rows;
    }
  }
}

// A strip's rows lie together, so the few that a step of all sweeps reaches stay in the first-level cache.
template <class T, int kBytes>
[[gnu::always_inline]] inline void apply_in_strips(const Sweeps& shape, const T* quads,
                                                   std::span<const Block<T>> z) {
  using Row = StripRow<T, kBytes>;
  Index filled = 0;
  for (const Block<T>& block : z) filled += block.rows;
  const Index height = std::max(filled, std::min(shape.rows(), filled + shape.quad_rows())),
              columns = z[0].cols;
  std::vector<Row> strips((std::min(columns, kStripColumns) + Row::kColumns - 1) / Row::kColumns * height);
  for (Index first = 0; first < columns; first += kStripColumns) {
    const Index count = std::min(kStripColumns, columns - first);
    for_each_element(z, first, count, strips.data(), height,
                     [](T& x, Row& row, Index lane) { row.set(lane, x); });
    for (Index step = 0; step < shape.steps; ++step) {
      for (Index strip = 0; strip * Row::kColumns < count; ++strip) {
        for (Index sweep = shape.sweeps - kQuad; sweep >= 0; sweep -= kQuad) {
          const Index top = 1 + sweep + step * shape.band;
          if (top < filled)
            apply_quad(quads + shape.offset(sweep, step), shape.quad_rows(), &strips[strip * height + top]);
        }
      }
    }
    for_each_element(z, first, count, strips.data(), height,
                     [](T& x, Row& row, Index lane) { x = row.get(lane); });
  }
}

}  // namespace

template <class T>
void apply_sweeps(const Sweeps& shape, const T* quads, std::span<const Block<T>> z) {
  with_vectors([&]<int kBytes> { apply_in_strips<T, kBytes>(shape, quads, z); });
}

template void apply_sweeps(const Sweeps&, const float*, std::span<const Block<float>>);
template void apply_sweeps(const Sweeps&, const double*, std::span<const Block<double>>);
template void apply_sweeps(const Sweeps&, const std::complex<float>*,
                           std::span<const Block<std::complex<float>>>);
template void apply_sweeps(const Sweeps&, const Complex*, std::span<const Block<Complex>>);

}  // namespace tileyard::blas
