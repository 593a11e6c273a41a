// A pool of records, so that a task's path allocates nothing once the window has filled.
#pragma once

#include <deque>
#include <vector>

namespace tileyard {

// Not thread-safe. A record comes back as it was left, and all die with the pool.
template <class T>
class Recycler {
 public:
  T& take() {
    if (spare_.empty()) return all_.emplace_back();
    T* record = spare_.back();
    spare_.pop_back();
    return *record;
  }
  void give_back(T& record) { spare_.push_back(&record); }

  // Those in use, and the spare ones.
  std::deque<T>& all() { return all_; }

 private:
  std::deque<T> all_;
  std::vector<T*> spare_;
};

}  // namespace tileyard
