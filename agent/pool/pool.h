// The agent's workers: one pinned thread a core, shared fairly among jobs.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "agent/pool/doorbell.h"
#include "agent/pool/parking.h"
#include "agent/pool/topology.h"
#include "agent/pool/worker.h"

namespace tileyard {

// Something that workers look after between tasks. Any number call at once.
class Poller {
 public:
  virtual ~Poller() = default;
  virtual bool poll() = 0;
  virtual bool has_work() const = 0;
  // When `poll` is due even without a ring.
  virtual Nanoseconds deadline() const = 0;
};

// A task runs on its worker's stack, at no cost. If it waits it keeps that stack, and the worker takes
// another. Any thread may call, unless a method says otherwise.
class Pool {
 public:
  // The most tasks and subtasks that may wait at once. Each keeps a stack.
  static constexpr std::size_t kMaxWaiting = 16384;

  // All three must outlive the pool. `poller` may be null.
  Pool(const Topology& topology, Doorbell& doorbell, Poller* poller);
  // Waits for running tasks. No task may be waiting.
  ~Pool();

  void add(std::shared_ptr<WorkSource> source);
  void remove(const WorkSource& source);

  int size() const { return static_cast<int>(workers_.size()); }
  Doorbell& doorbell() { return doorbell_; }
  Parking& parking() { return parking_; }
  // Whether every worker sleeps for want of work.
  bool asleep() const { return asleep_.load() == size() && resumable_count_.load() == 0; }
  Nanoseconds busy() const;
  bool oversubscribed() const { return topology_.oversubscribed(); }
  // On a worker: whether it would find another task, were the caller to give it up.
  bool wanted() const { return has_tasks(*Worker::current()); }

  // On a worker: leaves the caller's stack, and hands it to `park`, which must see to it that it is resumed.
  void suspend(absl::FunctionRef<void(Coroutine&)> park);
  void resume(Coroutine& stack);
  // False when kMaxWaiting tasks wait.
  bool can_suspend() const { return waiting_.load(std::memory_order_relaxed) < kMaxWaiting; }

 private:
  void run_thread(Worker& worker);
  Coroutine& spare_stack();
  void serve();
  bool work(Worker& worker);
  bool work_for_a_source(Worker& worker);
  bool work_on(Worker& worker, Subtask& subtask);
  static void begin_serving(Worker& worker, WorkSource* source);
  WorkSource* end_serving(Worker& worker);
  bool switch_to_resumable(Worker& worker);
  void refresh_sources(Worker& worker);
  bool has_tasks(const Worker& worker) const;
  bool has_work(const Worker& worker) const;
  void idle(Worker& worker);

  const Topology& topology_;
  Doorbell& doorbell_;
  Poller* poller_;
  Parking parking_{*this};
  std::deque<Worker> workers_;
  std::atomic<bool> stopping_{false};
  std::atomic<std::uint64_t> sources_version_{0};
  std::atomic<std::size_t> resumable_count_{0};

  alignas(kCacheLine) std::atomic<int> asleep_{0};
  std::atomic<std::size_t> waiting_{0};
  std::atomic<Nanoseconds> least_used_{0};  // of the sources that had work lately

  std::mutex mutex_;
  std::vector<std::shared_ptr<WorkSource>> sources_;
  std::deque<Coroutine*> resumable_;
  std::vector<std::unique_ptr<Coroutine>> spare_stacks_;

  std::vector<std::thread> threads_;
};

}  // namespace tileyard
