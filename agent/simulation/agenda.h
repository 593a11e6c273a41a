// Simulated time, and what is due in it.
#pragma once

#include <cstdint>
#include <queue>
#include <vector>

namespace tileyard {

class Alarm {
 public:
  virtual void ring() = 0;

 protected:
  ~Alarm() = default;
};

// One thread. Alarms for the same time ring in the order in which they were set, so runs repeat exactly.
// It holds at most one entry for each worker, each transfer under way, and the notices.
class Agenda {
 public:
  // In seconds from the job's start.
  double now() const { return now_; }
  // `alarm` must stay where it is until it has rung.
  void set(double time, Alarm& alarm) { due_.push({time, ++entries_, &alarm}); }

  // Until nothing more is due.
  void run() {
    while (!due_.empty()) {
      const Entry entry = due_.top();
      due_.pop();
      now_ = entry.time;
      entry.alarm->ring();
    }
  }

 private:
  struct Entry {
    double time;
    std::uint64_t order;
    Alarm* alarm;

    bool operator<(const Entry& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  double now_ = 0;
  std::uint64_t entries_ = 0;
  std::priority_queue<Entry> due_;
};

}  // namespace tileyard
