// A function on a stack of its own, which can be suspended and then resumed on any thread.
#pragma once

#include <cstddef>
#include <functional>

namespace tileyard {

// One thread at a time. Destroying a suspended coroutine does not unwind its stack.
class Coroutine {
 public:
  // Address space, of which only the touched pages cost memory. As much as a thread has, for Fortran's sake.
  static constexpr std::size_t kStackBytes = std::size_t{8} << 20;

  // `body` must not throw. Throws std::bad_alloc if there is no address space for the stack.
  explicit Coroutine(std::function<void()> body);
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;
  ~Coroutine();

  // Runs the body until it yields or ends.
  void resume();
  // From within the body: returns from `resume`.
  void yield();
  bool done() const { return done_; }

 private:
  friend struct CoroutineEntry;

  // The C++ runtime's record of exceptions in flight, which must move between threads with the stack.
  struct Exceptions {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  void arrive(void* from, void* fake_stack);

  std::function<void()> body_;
  std::byte* stack_;
  void* context_;
  void* resumer_ = nullptr;
  bool done_ = false;
  Exceptions exceptions_;

  // For the sanitizers, which must be told of each switch.
  [[maybe_unused]] const void* resumer_stack_ = nullptr;
  [[maybe_unused]] std::size_t resumer_stack_bytes_ = 0;
  [[maybe_unused]] void* tsan_fiber_ = nullptr;
  [[maybe_unused]] void* tsan_resumer_ = nullptr;
};

}  // namespace tileyard
