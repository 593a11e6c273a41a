// Takes the place of OpenBLAS's table of work buffers. That table has one mutex for all threads, and 256
// places: one caller more corrupts the heap. Here each thread has its own buffers, which also lie in its NUMA
// domain.
#include <sys/mman.h>

#include <array>

#include "core/check.h"

namespace {

// OpenBLAS's BUFFER_SIZE on x86-64, and the page that it adds. Only the pages that are used take memory.
constexpr std::size_t kBufferBytes = (std::size_t{128} << 20) + 4096;

// A routine that holds one buffer may call another. None waits for a task, so all are freed on their thread.
class ThreadBuffers {
 public:
  ~ThreadBuffers() {
    while (count_ > 0) munmap(spare_[--count_], kBufferBytes);
  }

  void* take() {
    if (count_ > 0) return spare_[--count_];
    void* const buffer = mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    tileyard::check(buffer != MAP_FAILED, "there is address space for a buffer of BLAS (see ulimit -v)");
    return buffer;
  }

  void give_back(void* buffer) {
    if (count_ < spare_.size())
      spare_[count_++] = buffer;
    else
      munmap(buffer, kBufferBytes);
  }

 private:
  std::array<void*, 4> spare_{};
  std::size_t count_ = 0;
};

thread_local ThreadBuffers buffers;

}  // namespace

extern "C" void* blas_memory_alloc(int /*position*/) { return buffers.take(); }
extern "C" void blas_memory_free(void* buffer) { buffers.give_back(buffer); }
