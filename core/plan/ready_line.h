// One worker's ready tasks, ordered by priority and then by age.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/plan/records.h"

namespace tileyard {

// One thread at a time. Most tasks come in the order in which they are to run. Those join a line, and spare
// the heap's sifting.
class ReadyLine {
 public:
  std::size_t size() const { return line_.size() - gone_ + heap_.size(); }

  void push(PlannedTask& task) {
    if (2 * gone_ >= line_.size())
      line_.erase(line_.begin(), line_.begin() + static_cast<Index>(std::exchange(gone_, 0)));
    const Entry entry{task.urgency(), &task};
    if (line_.empty() || entry < line_.back()) {
      line_.emplace_back(task.urgency(), &task);
    } else {
      heap_.push_back(entry);
      std::push_heap(heap_.begin(), heap_.end());
    }
  }

  // It must not be empty. The first takes the most urgent, and the second one of the least.
  PlannedTask& pop() {
    if (heap_.empty() || (gone_ < line_.size() && heap_.front() < line_[gone_])) return *line_[gone_++].task;
    std::pop_heap(heap_.begin(), heap_.end());
    return pop_back(heap_);
  }
  // Tasks that must stay may wait at the end for the whole job, so then it is another.
  PlannedTask& pop_spare() {
    if (gone_ < line_.size() && !line_.back().task->stays) return pop_back(line_);
    return !heap_.empty() && !heap_.back().task->stays ? pop_back(heap_) : pop();
  }

 private:
  struct Entry : Urgency {
    PlannedTask* task;
  };

  static PlannedTask& pop_back(std::vector<Entry>& entries) {
    PlannedTask& task = *entries.back().task;
    entries.pop_back();
    return task;
  }

  std::size_t gone_ = 0;  // from the front of the line
  std::vector<Entry> line_;
  std::vector<Entry> heap_;
};

}  // namespace tileyard
