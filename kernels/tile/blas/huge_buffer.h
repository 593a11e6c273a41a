// Doubles on huge pages, which spread them evenly over the cache.
#pragma once

#include <sys/mman.h>
#include <tileyard/types.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace tileyard::blas {

// Only the pages that are used take memory.
class HugeBuffer {
 public:
  static constexpr Index kPage = (Index{2} << 20) / sizeof(double);

  // There is always some room after the last element, as a vector kernel may load beyond its operand.
  explicit HugeBuffer(Index size) {
    constexpr std::size_t kPageBytes = kPage * sizeof(double);
    const std::size_t bytes = (size / kPage + 1) * kPageBytes;
    data_.reset(static_cast<double*>(std::aligned_alloc(kPageBytes, bytes)));
    if (!data_) throw std::bad_alloc();
    madvise(data_.get(), bytes, MADV_HUGEPAGE);
  }

  double* data() const { return data_.get(); }

 private:
  std::unique_ptr<double, decltype(&std::free)> data_{nullptr, &std::free};
};

}  // namespace tileyard::blas
