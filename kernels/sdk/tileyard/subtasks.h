// Parallelism and waiting inside a kernel whose first parameter is a Task.
//
// Whatever waits here gives up its worker, and may go on in another thread: hold no lock, rely on no
// thread-local state, and do not wait inside a catch block.
#pragma once

#include <tileyard/kernel.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace tileyard {

// Subtasks that are joined together. They run depth-first, and idle workers steal the oldest.
// An exception in one fails the job. One task or subtask owns the group, and only it may join.
class Group {
 public:
  explicit Group(Task task) : task_(task.raw()) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { task_->host->join(task_, &group_); }

  template <class F>
  void spawn(F body) {
    if constexpr (std::is_trivially_copyable_v<F> && sizeof(Closure<F>) <= TY_SUBTASK_BYTES &&
                  alignof(F) <= 8) {
      const Closure<F> closure{task_, body};
      task_->host->spawn(task_, &group_, Closure<F>::run, &closure, sizeof closure);
    } else {
      spawn([held = new F(std::move(body))] { (*std::unique_ptr<F>(held))(); });
    }
  }

  // Waits for every subtask spawned so far. Throws Stopped if the job has failed meanwhile.
  void join() {
    task_->host->join(task_, &group_);
    detail::check(task_->host->stopping(task_));
  }

 private:
  template <class F>
  struct Closure {
    static void run(void* bytes) noexcept {
      auto& self = *static_cast<Closure*>(bytes);
      try {
        self.body();
      } catch (...) {
        detail::pass_exception(self.task, self.task->host->fail_task);
      }
    }
    ty_task* task;
    F body;
  };

  ty_task* task_;
  ty_group group_{};
};

// Runs body(i) for begin <= i < end, halving the range down to pieces of `grain`.
template <class F>
void parallel_for(Task task, Index begin, Index end, const F& body, Index grain = 1) {
  Group group(task);
  while (end - begin > std::max<Index>(grain, 1)) {
    const Index middle = begin + (end - begin) / 2;
    group.spawn([task, middle, end, &body, grain] { parallel_for(task, middle, end, body, grain); });
    end = middle;
  }
  for (Index i = begin; i < end; ++i) body(i);
  group.join();
}

namespace detail {

inline std::shared_ptr<ty_signal> make_signal(Task task, bool external) {
  return {task.raw()->host->signal_create(task.raw(), external ? 1 : 0), task.raw()->host->signal_destroy};
}
inline void wait(Task task, ty_signal* signal, double seconds = -1) {
  check(task.raw()->host->signal_wait(task.raw(), signal, seconds));
}

}  // namespace detail

// Suspends the task until someone calls `resume`, from any thread. `start` receives that function.
template <class Start>
void delay(Task task, const Start& start) {
  const auto signal = detail::make_signal(task, true);
  start([signal, set = task.raw()->host->signal_set] { set(signal.get()); });
  detail::wait(task, signal.get());
}

// Suspends the task for a time.
inline void delay_for(Task task, double seconds) {
  detail::wait(task, detail::make_signal(task, false).get(), std::max(seconds, 0.0));
}

// A value that is set once and that readers wait for. Setting it again to an equal value is harmless.
template <class T>
class Dataflow {
 public:
  explicit Dataflow(Task task) : task_(task), signal_(detail::make_signal(task, false)) {}

  void set(T value) {
    // A reader may destroy the variable as soon as it wakes.
    const std::shared_ptr<ty_signal> signal = signal_;
    const auto wake = task_.raw()->host->signal_set;
    {
      const std::scoped_lock lock(mutex_);
      if (!value_)
        value_ = std::move(value);
      else if (!(*value_ == value))
        throw std::logic_error("a dataflow variable was set to two different values");
    }
    wake(signal.get());
  }

  const T& get() const {
    detail::wait(task_, signal_.get());
    return *value_;  // NOLINT(bugprone-unchecked-optional-access): the signal follows the value
  }

 private:
  Task task_;
  std::shared_ptr<ty_signal> signal_;
  std::mutex mutex_;
  std::optional<T> value_;
};

// Runs what is pushed one at a time and in order, beside the pusher. Any subtask may push; the owner joins.
class SequentialQueue {
 public:
  explicit SequentialQueue(Task task) : group_(task) {}

  void push(std::function<void()> body) {
    {
      const std::scoped_lock lock(mutex_);
      waiting_.push_back(std::move(body));
      if (std::exchange(draining_, true)) return;
    }
    group_.spawn([this] {
      while (const std::function<void()> next = take()) next();
    });
  }

  void join() { group_.join(); }

 private:
  std::function<void()> take() {
    const std::scoped_lock lock(mutex_);
    draining_ = !waiting_.empty();
    if (!draining_) return nullptr;
    std::function<void()> next = std::move(waiting_.front());
    waiting_.pop_front();
    return next;
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
  bool draining_ = false;
  Group group_;  // last, so that it joins before the rest is destroyed
};

}  // namespace tileyard
