// The large scratch of one task. It goes on to later tasks, since fresh pages would cost a tenth of their
// time.
#pragma once

#include <mutex>
#include <vector>

#include "kernels/tile/blas/huge_buffer.h"

namespace tileyard::low_rank {

// There are as many as tasks have run at once.
class WorkArea {
 public:
  explicit WorkArea(Index bytes) : area_(take(bytes)) {}
  WorkArea(const WorkArea&) = delete;
  WorkArea& operator=(const WorkArea&) = delete;
  ~WorkArea() {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(area_));
  }

  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(area_.memory.data());
  }

 private:
  struct Area {
    blas::HugeBuffer memory;
    Index bytes;
  };

  static Area take(Index bytes) {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) {
      Area area = std::move(idle_.back());
      idle_.pop_back();
      if (area.bytes >= bytes) return area;
    }
    return {blas::HugeBuffer(bytes / Index{sizeof(double)}), bytes};
  }

  static inline std::mutex mutex_;
  static inline std::vector<Area> idle_;
  Area area_;
};

}  // namespace tileyard::low_rank
