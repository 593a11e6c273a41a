// cblas_dgemm cuts A into blocks of a few hundred rows, and goes through all of B for each of them. Here a
// tile's rows are one block, and B is packed a strip at a time, straight before its one use, so that it is
// still in the cache. Nor is there a lock, which small tiles would feel. A tile that keeps coming back is not
// packed again.
#include "kernels/tile/blas/strip_gemm.h"

#include <dlfcn.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/tile/blas/cblas_call.h"
#include "kernels/tile/blas/packed_tiles.h"

namespace tileyard::blas {
namespace {

constexpr Index kDepth = 256;    // the most that the AVX2 kernel's own buffer holds
constexpr Index kHeight = 1536;  // of a block of A
constexpr Index kWidth = 240;    // of a strip of B; the kernel is fastest on multiples of 24

struct Tuning {
  Index slice;         // rows of a block for one call of the kernel; a multiple of 16
  Index least_volume;  // of m n k; below it, cblas_dgemm is faster
};

// This kernel rearranges the strip in each call, so it gets few calls.
constexpr Tuning kAvx2{.slice = kHeight, .least_volume = 0};
// This one needs its rows in the second-level cache. And cblas_dgemm has one for small products that does
// not pack.
constexpr Tuning kAvx512{.slice = 192, .least_volume = Index{64} * 64 * 64};

struct Core {
  std::string_view name;    // as openblas_get_corename() gives it
  std::string_view suffix;  // of its routines
  Tuning tuning;
};

constexpr std::array<Core, 5> kCores{{{"Haswell", "HASWELL", kAvx2},
                                      {"Zen", "ZEN", kAvx2},
                                      {"SkylakeX", "SKYLAKEX", kAvx512},
                                      {"Cooperlake", "COOPERLAKE", kAvx512},
                                      {"SapphireRapids", "SAPPHIRERAPIDS", kAvx512}}};

struct Inner {
  using Pack = int (*)(BLASLONG depth, BLASLONG count, const double* from, BLASLONG ld, double* to);
  using Kernel = int (*)(BLASLONG rows, BLASLONG cols, BLASLONG depth, double alpha, const double* a,
                         const double* b, double* c, BLASLONG ld);

  Pack a, a_transposed, b, b_transposed;
  Kernel kernel;
  Tuning tuning;
};

struct Workspace {
  HugeBuffer scratch{(kWidth + kHeight) * kDepth};  // a strip and then a block
  PackedTiles left, right;
};

Workspace& workspace() {
  thread_local Workspace own;
  return own;
}

void prefetch(const double* data, Index size) {
  for (Index i = 0; i < size; i += 8) __builtin_prefetch(data + i, 0, 2);
}

// Packing strides through a small tile too briefly for the processor to prefetch it, or its place.
PackedTiles::Place place_for(PackedTiles& tiles, Block<const double> tile, std::uint64_t stamp, Trans trans) {
  if (stamp == 0) return {};
  const Index size = tile.rows * tile.cols;
  const PackedTiles::Place place = tiles.find(2 * stamp + (trans == Trans::n ? 0 : 1), size);
  if (place.data != nullptr && !place.filled && size <= PackedTiles::kSmall) {
    prefetch(tile.data, size);
    prefetch(place.data, size);
  }
  return place;
}

// The size of the fewest nearly equal parts of `whole`, each a multiple of 16 and at most `most`.
Index part_of(Index whole, Index most) {
  const Index parts = (whole - 1) / most + 1;
  return ((whole - 1) / (16 * parts) + 1) * 16;
}

// A kept operand has all its blocks or strips one after another, in the order of their use.
void multiply(const Inner& inner, Trans trans_a, Trans trans_b, double alpha, Block<const double> a,
              Block<const double> b, Block<double> c, OperandStamps stamps) {
  const Index inner_size = trans_a == Trans::n ? a.cols : a.rows;
  if (c.rows == 0 || c.cols == 0 || inner_size == 0) return;
  Workspace& room = workspace();
  const PackedTiles::Place kept_a = place_for(room.left, a, stamps.a, trans_a);
  const PackedTiles::Place kept_b = place_for(room.right, b, stamps.b, trans_b);
  const Index depth_step = part_of(inner_size, kDepth);
  const Index height_step = part_of(c.rows, kHeight);
  for (Index k = 0; k < inner_size; k += depth_step) {
    const Index depth = std::min(depth_step, inner_size - k);
    for (Index i = 0; i < c.rows; i += height_step) {
      const Index height = std::min(height_step, c.rows - i);
      double* block = kept_a.data != nullptr ? kept_a.data + k * c.rows + i * depth
                                             : room.scratch.data() + kWidth * kDepth;
      if (!kept_a.filled && trans_a == Trans::n) inner.a(depth, height, &a(i, k), a.ld, block);
      if (!kept_a.filled && trans_a != Trans::n) inner.a_transposed(depth, height, &a(k, i), a.ld, block);
      for (Index j = 0; j < c.cols; j += kWidth) {
        const Index width = std::min(kWidth, c.cols - j);
        double* strip = kept_b.data != nullptr ? kept_b.data + k * c.cols + j * depth : room.scratch.data();
        if (!kept_b.filled && trans_b == Trans::n) inner.b(depth, width, &b(k, j), b.ld, strip);
        if (!kept_b.filled && trans_b != Trans::n) inner.b_transposed(depth, width, &b(j, k), b.ld, strip);
        for (Index row = 0; row < height; row += inner.tuning.slice) {
          inner.kernel(std::min(inner.tuning.slice, height - row), width, depth, alpha, block + row * depth,
                       strip, &c(i + row, j), c.ld);
        }
      }
    }
  }
}

// With small whole numbers, every order of summation gives the same bits.
bool agrees_with_cblas(const Inner& inner) {
  constexpr Index kRows = kAvx512.slice + 31, kCols = 39;
  std::vector<double> numbers(kDepth * kRows);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i * i % 17);
  const auto operand = [&](Trans trans, Index rows, Index cols) {
    if (trans != Trans::n) std::swap(rows, cols);
    return Block<const double>(numbers.data(), rows, cols, rows);
  };
  return std::ranges::all_of(std::array{Trans::n, Trans::t}, [&](Trans trans) {
    const Block<const double> a = operand(trans, kRows, kDepth), b = operand(trans, kDepth, kCols);
    std::vector<double> ours(kRows * kCols, 1.0), theirs = ours;
    multiply(inner, trans, trans, -2, a, b, {ours.data(), kRows, kCols, kRows}, {});
    cblas_dgemm(CblasColMajor, flag(trans), flag(trans), kRows, kCols, kDepth, -2, a.data, ld(a), b.data,
                ld(b), 1, theirs.data(), kRows);
    return ours == theirs;
  });
}

std::optional<Inner> find_inner() {
  const auto* core = std::ranges::find(kCores, std::string_view(openblas_get_corename()), &Core::name);
  if (core == kCores.end()) return std::nullopt;
  if (!std::string(openblas_get_config()).starts_with("OpenBLAS 0.3.")) return std::nullopt;
  bool complete = true;
  const auto find = [&](const std::string& name) {
    void* found = dlsym(RTLD_DEFAULT, ("dgemm_" + name + "_" + std::string(core->suffix)).c_str());
    complete = complete && found != nullptr;
    return found;
  };
  const auto pack = [&](const char* name) { return reinterpret_cast<Inner::Pack>(find(name)); };
  const Inner inner{pack("itcopy"),
                    pack("incopy"),
                    pack("oncopy"),
                    pack("otcopy"),
                    reinterpret_cast<Inner::Kernel>(find("kernel")),
                    core->tuning};
  return complete && agrees_with_cblas(inner) ? std::optional(inner) : std::nullopt;
}

// With a factor of 0, C is not read.
void scale(double factor, Block<double> c) {
  for (Index j = 0; factor != 1 && j < c.cols; ++j) {
    if (factor == 0)
      std::fill_n(c.column(j), c.rows, 0.0);
    else
      cblas_dscal(count(c.rows), factor, c.column(j), 1);
  }
}

}  // namespace

bool strip_gemm(Trans trans_a, Trans trans_b, double alpha, Block<const double> a, Block<const double> b,
                double beta, Block<double> c, OperandStamps stamps) {
  static const std::optional<Inner> inner = find_inner();
  if (!inner) return false;
  if (c.rows * c.cols * (trans_a == Trans::n ? a.cols : a.rows) < inner->tuning.least_volume) return false;
  scale(beta, c);
  if (alpha != 0) multiply(*inner, trans_a, trans_b, alpha, a, b, c, stamps);
  return true;
}

}  // namespace tileyard::blas
