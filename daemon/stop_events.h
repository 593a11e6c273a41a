// What ends the daemon: a signal, the end of its lifeline, or a decision of its own. And SIGUSR1, which
// warns that the end is near.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace tileyard {

// Create it before any thread, since it blocks the signals that it waits for.
class StopEvents {
 public:
  // `lifeline` is a descriptor, or -1.
  explicit StopEvents(int lifeline);
  StopEvents(const StopEvents&) = delete;
  StopEvents& operator=(const StopEvents&) = delete;
  ~StopEvents();

  // Makes `wait` return. Any thread may call.
  void interrupt() const;
  // Returns the reason to stop, or nothing if it was interrupted. Meanwhile `on_warning` runs for each
  // SIGUSR1.
  std::optional<std::string> wait(const std::function<void()>& on_warning) const;

 private:
  int lifeline_;
  int signals_;
  int interrupts_;
};

}  // namespace tileyard
