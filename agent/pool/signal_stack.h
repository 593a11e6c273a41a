// Lets a signal handler run on this thread even when its stack has overflowed.
#pragma once

#include <csignal>
#include <memory>

namespace tileyard {

// It belongs to the thread that makes it.
class SignalStack {
 public:
  SignalStack() {
    const stack_t own{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = kBytes};
    sigaltstack(&own, &previous_);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() { sigaltstack(&previous_, nullptr); }

 private:
  static constexpr std::size_t kBytes = std::size_t{256} << 10;

  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(kBytes);
  stack_t previous_{};
};

}  // namespace tileyard
