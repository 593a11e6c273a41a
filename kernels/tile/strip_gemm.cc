// cblas_dgemm cuts A into blocks of a few hundred rows, and its kernel rearranges all of B anew for each of
// them. Here a tile's rows are one block, and B is packed a strip at a time, straight before its one use, so
// that it is still in the cache. Nor is there a lock, which small tiles would feel.
#include "kernels/tile/strip_gemm.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "kernels/tile/cblas_call.h"

namespace tileyard::blas {
namespace {

constexpr Index kDepth = 256;    // the most that the kernel's own buffer holds
constexpr Index kHeight = 1536;  // of a block of A
constexpr Index kWidth = 240;    // of a strip of B; the kernel is fastest on multiples of 24

struct Inner {
  using Pack = int (*)(BLASLONG depth, BLASLONG count, const double* from, BLASLONG ld, double* to);
  using Kernel = int (*)(BLASLONG rows, BLASLONG cols, BLASLONG depth, double alpha, const double* a,
                         const double* b, double* c, BLASLONG ld);

  Pack a, a_transposed, b, b_transposed;
  Kernel kernel;
};

// The calling thread's room for a strip and then a block. Huge pages spread it evenly over the cache.
double* workspace() {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kBytes = 2 * kHugePage;
  static_assert((kWidth + kHeight) * kDepth * sizeof(double) < kBytes);
  thread_local std::unique_ptr<void, decltype(&std::free)> room(nullptr, &std::free);
  if (!room) {
    room.reset(std::aligned_alloc(kHugePage, kBytes));
    if (!room) throw std::bad_alloc();
    madvise(room.get(), kBytes, MADV_HUGEPAGE);
  }
  return static_cast<double*>(room.get());
}

// The size of the fewest nearly equal parts of `whole`, each a multiple of 8 and at most `most`.
Index part_of(Index whole, Index most) {
  const Index parts = (whole - 1) / most + 1;
  return ((whole - 1) / (8 * parts) + 1) * 8;
}

void multiply(const Inner& inner, Trans trans_a, Trans trans_b, double alpha, Block<const double> a,
              Block<const double> b, Block<double> c) {
  const Index inner_size = trans_a == Trans::n ? a.cols : a.rows;
  if (c.rows == 0 || c.cols == 0 || inner_size == 0) return;
  double* strip = workspace();
  double* block = strip + kWidth * kDepth;
  const Index depth_step = part_of(inner_size, kDepth);
  const Index height_step = part_of(c.rows, kHeight);
  for (Index k = 0; k < inner_size; k += depth_step) {
    const Index depth = std::min(depth_step, inner_size - k);
    for (Index i = 0; i < c.rows; i += height_step) {
      const Index height = std::min(height_step, c.rows - i);
      if (trans_a == Trans::n)
        inner.a(depth, height, &a(i, k), a.ld, block);
      else
        inner.a_transposed(depth, height, &a(k, i), a.ld, block);
      for (Index j = 0; j < c.cols; j += kWidth) {
        const Index width = std::min(kWidth, c.cols - j);
        if (trans_b == Trans::n)
          inner.b(depth, width, &b(k, j), b.ld, strip);
        else
          inner.b_transposed(depth, width, &b(j, k), b.ld, strip);
        inner.kernel(height, width, depth, alpha, block, strip, &c(i, j), c.ld);
      }
    }
  }
}

// With small whole numbers, every order of summation gives the same bits.
bool agrees_with_cblas(const Inner& inner) {
  constexpr Index kRows = 11, kCols = 39;
  std::vector<double> numbers(kDepth * kCols);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i * i % 17);
  const auto operand = [&](Trans trans, Index rows, Index cols) {
    if (trans != Trans::n) std::swap(rows, cols);
    return Block<const double>(numbers.data(), rows, cols, rows);
  };
  return std::ranges::all_of(std::array{Trans::n, Trans::t}, [&](Trans trans) {
    const Block<const double> a = operand(trans, kRows, kDepth), b = operand(trans, kDepth, kCols);
    std::vector<double> ours(kRows * kCols, 1.0), theirs = ours;
    multiply(inner, trans, trans, -2, a, b, {ours.data(), kRows, kCols, kRows});
    cblas_dgemm(CblasColMajor, flag(trans), flag(trans), kRows, kCols, kDepth, -2, a.data, ld(a), b.data,
                ld(b), 1, theirs.data(), kRows);
    return ours == theirs;
  });
}

std::optional<Inner> find_inner() {
  const std::string core = openblas_get_corename();
  if (core != "Zen" && core != "Haswell") return std::nullopt;
  if (!std::string(openblas_get_config()).starts_with("OpenBLAS 0.3.")) return std::nullopt;
  bool complete = true;
  const auto find = [&](const std::string& name) {
    void* found = dlsym(RTLD_DEFAULT, ("dgemm_" + name + (core == "Zen" ? "_ZEN" : "_HASWELL")).c_str());
    complete = complete && found != nullptr;
    return found;
  };
  const auto pack = [&](const char* name) { return reinterpret_cast<Inner::Pack>(find(name)); };
  const Inner inner{pack("itcopy"), pack("incopy"), pack("oncopy"), pack("otcopy"),
                    reinterpret_cast<Inner::Kernel>(find("kernel"))};
  return complete && agrees_with_cblas(inner) ? std::optional(inner) : std::nullopt;
}

const std::optional<Inner>& inner_routines() {
  static const std::optional<Inner> inner = find_inner();
  return inner;
}

}  // namespace

bool strip_gemm_available() { return inner_routines().has_value(); }

void strip_gemm(Trans trans_a, Trans trans_b, double alpha, Block<const double> a, Block<const double> b,
                Block<double> c) {
  if (const std::optional<Inner>& inner = inner_routines())
    multiply(*inner, trans_a, trans_b, alpha, a, b, c);
}

}  // namespace tileyard::blas
