// One line on a terminal that shows how far a job or a transfer has got.
#pragma once

#include <chrono>
#include <string>

namespace tileyard {

// Draws on stderr, and only if that is a terminal. Destroying it wipes the line. The main thread owns it.
class ProgressBar {
 public:
  explicit ProgressBar(std::string title);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // A `total` of 0 is unknown, and shows the detail alone. Cheap to call often.
  void show(double done, double total, const std::string& detail);

 private:
  const std::string title_;
  const bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace tileyard
