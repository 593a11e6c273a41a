// An algorithm as a coroutine, so that one text serves the blocking and the non-blocking form.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace tileyard::collectives {

// Starts at once. Destroying it abandons the algorithm, with those that it awaits. One thread at a time.
class [[nodiscard]] Steps {
 public:
  struct promise_type {
    struct Return : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        return self.promise().caller;
      }
    };

    Steps get_return_object() { return Steps(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    Return final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() const { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
  };

  Steps() = default;
  Steps(Steps&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Steps& operator=(Steps other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Steps() {
    if (frame_) frame_.destroy();
  }

  bool done() const { return !frame_ || frame_.done(); }

  bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> caller) const { frame_.promise().caller = caller; }
  void await_resume() const {}

 private:
  explicit Steps(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace tileyard::collectives
