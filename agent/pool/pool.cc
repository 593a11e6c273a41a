#include "agent/pool/pool.h"

#include <pthread.h>

#include <algorithm>
#include <climits>

#include "agent/pool/signal_stack.h"
#include "agent/pool/subtasks.h"

namespace tileyard {
namespace {

constexpr Nanoseconds kSpin = 100 * kMicrosecond;
// How much unused share a job that was idle may claim when it has work again.
constexpr Nanoseconds kCredit = 10 * kMillisecond;
constexpr std::size_t kSpareStacksEach = 8;

thread_local Worker* this_worker = nullptr;

}  // namespace

// Never inlined: a compiler may keep a thread-local's address across a switch of threads.
[[gnu::noinline]] Worker* Worker::current() {
  asm volatile("");
  return this_worker;
}

Pool::Pool(const Topology& topology, Doorbell& doorbell, Poller* poller)
    : topology_(topology), doorbell_(doorbell), poller_(poller), workers_(topology.workers()) {
  for (int index = 0; index < size(); ++index) {
    workers_[index].index = index;
    workers_[index].neighbours = topology.neighbours(index);
  }
  for (Worker& worker : workers_) threads_.emplace_back([this, &worker] { run_thread(worker); });
}

Pool::~Pool() {
  stopping_ = true;
  doorbell_.ring(INT_MAX);
  for (std::thread& thread : threads_) thread.join();
}

void Pool::add(std::shared_ptr<WorkSource> source) {
  {
    const std::scoped_lock lock(mutex_);
    sources_.insert(sources_.begin(), std::move(source));  // first among equals
    ++sources_version_;
  }
  doorbell_.ring();
}

void Pool::remove(const WorkSource& source) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sources_, [&](const auto& known) { return known.get() == &source; });
    ++sources_version_;
  }
  doorbell_.ring(INT_MAX);  // so that sleepers let go of it
}

Nanoseconds Pool::busy() const {
  Nanoseconds total = 0;
  for (const Worker& worker : workers_) total += std::min(worker.idle_since.load(), now()) - worker.idle_time;
  return total;
}

void Pool::suspend(absl::FunctionRef<void(Coroutine&)> park) {
  Worker& worker = *Worker::current();
  WorkSource* source = end_serving(worker);
  source->interrupted(worker);
  worker.park.emplace(park);
  worker.stack->yield();
  begin_serving(*Worker::current(), source);
}

void Pool::resume(Coroutine& stack) {
  {
    const std::scoped_lock lock(mutex_);
    resumable_.push_back(&stack);
    ++resumable_count_;
  }
  doorbell_.ring();
}

void Pool::run_thread(Worker& worker) {
  pthread_setname_np(pthread_self(), "worker");
  topology_.pin_this_thread(worker.index);
  this_worker = &worker;
  const SignalStack signal_stack;
  while (true) {
    worker.stack = worker.next_stack != nullptr ? std::exchange(worker.next_stack, nullptr) : &spare_stack();
    worker.stack->resume();
    if (const auto park = std::exchange(worker.park, std::nullopt)) {
      ++waiting_;
      (*park)(*worker.stack);
      continue;
    }
    std::unique_ptr<Coroutine> left(worker.stack);
    if (left->done()) return;
    const std::scoped_lock lock(mutex_);
    if (spare_stacks_.size() < kSpareStacksEach * workers_.size()) spare_stacks_.push_back(std::move(left));
  }
}

// The caller owns it, until it is left with nothing on it but `serve`.
Coroutine& Pool::spare_stack() {
  const std::scoped_lock lock(mutex_);
  if (spare_stacks_.empty()) return *new Coroutine([this] { serve(); });
  Coroutine* stack = spare_stacks_.back().release();
  spare_stacks_.pop_back();
  return *stack;
}

void Pool::serve() {
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (work(*Worker::current())) continue;
    Worker& worker = *Worker::current();
    const Nanoseconds start = now();
    worker.idle_since.store(start, std::memory_order_relaxed);
    idle(worker);
    worker.idle_time.fetch_add(now() - start, std::memory_order_relaxed);
    worker.idle_since.store(kNever, std::memory_order_relaxed);
  }
}

// Depth first: what this worker has spawned, what has waited, others' subtasks, and only then new tasks. But
// one job's subtasks must not keep another job's tasks waiting.
bool Pool::work(Worker& worker) {
  Subtask subtask;
  if (worker.subtasks.pop_back(subtask, nullptr)) return work_on(worker, subtask);
  parking_.expire();
  const bool polled = poller_ != nullptr && poller_->poll();
  if (switch_to_resumable(worker)) return true;
  refresh_sources(worker);
  const bool alone = worker.sources.size() <= 1;
  if (!alone && work_for_a_source(worker)) return true;
  for (const int neighbour : worker.neighbours) {
    if (workers_[neighbour].subtasks.pop_front(subtask)) return work_on(worker, subtask);
  }
  return (alone && work_for_a_source(worker)) || polled;
}

bool Pool::switch_to_resumable(Worker& worker) {
  if (resumable_count_.load(std::memory_order_relaxed) == 0) return false;
  {
    const std::scoped_lock lock(mutex_);
    if (resumable_.empty()) return false;
    worker.next_stack = resumable_.front();
    resumable_.pop_front();
    --resumable_count_;
  }
  --waiting_;
  refresh_sources(worker);  // which keeps the task's job alive for as long as this worker is in it
  worker.stack->yield();
  return true;
}

void Pool::refresh_sources(Worker& worker) {
  if (worker.sources_version == sources_version_.load(std::memory_order_acquire)) return;
  std::vector<std::shared_ptr<WorkSource>> old = std::move(worker.sources);  // dies outside the lock
  const std::scoped_lock lock(mutex_);
  worker.sources = sources_;
  worker.sources_version = sources_version_;
}

// The source that has had least of the cores goes next.
bool Pool::work_for_a_source(Worker& worker) {
  WorkSource* chosen = nullptr;
  for (const auto& source : worker.sources) {
    if ((chosen == nullptr || source->used < chosen->used) && source->has_work()) chosen = source.get();
  }
  if (chosen == nullptr) return false;

  begin_serving(worker, chosen);
  const bool worked = chosen->work(worker);
  end_serving(*Worker::current());
  return worked;
}

bool Pool::work_on(Worker& worker, Subtask& subtask) {
  refresh_sources(worker);
  begin_serving(worker, subtask.source);
  run_subtask(*this, subtask);
  end_serving(*Worker::current());
  return true;
}

void Pool::begin_serving(Worker& worker, WorkSource* source) {
  worker.serving = source;
  worker.serving_since = worker.sources.size() > 1 ? now() : kNever;
}

WorkSource* Pool::end_serving(Worker& worker) {
  WorkSource* source = std::exchange(worker.serving, nullptr);
  if (worker.serving_since == kNever) return source;
  const Nanoseconds before = std::max(source->used.load(), least_used_.load() - kCredit);
  if (before > least_used_.load()) least_used_ = before;
  source->used =
      before + static_cast<Nanoseconds>(static_cast<double>(now() - worker.serving_since) / source->weight);
  return source;
}

bool Pool::has_work(const Worker& worker) const {
  return stopping_ || (poller_ != nullptr && poller_->has_work()) || has_tasks(worker);
}

bool Pool::has_tasks(const Worker& worker) const {
  return resumable_count_ > 0 || worker.sources_version != sources_version_ ||
         std::ranges::any_of(worker.sources, [](const auto& source) { return source->has_work(); }) ||
         std::ranges::any_of(workers_, [](const Worker& other) { return !other.subtasks.empty(); });
}

void Pool::idle(Worker& worker) {
  // A yield can give the core away for milliseconds, so it is only for when another worker needs it.
  const Nanoseconds until = worker.sources.empty() ? 0 : now() + kSpin;
  while (now() < until) {
    if (topology_.oversubscribed())
      sched_yield();
    else
      relax_cpu();
    if (has_work(worker)) return;
  }
  bool counted = false;
  doorbell_.sleep_unless([&] { return has_work(worker); },
                         [&] {
                           counted = true;
                           ++asleep_;
                           return std::min(parking_.deadline(),
                                           poller_ != nullptr ? poller_->deadline() : kNever);
                         });
  if (counted) --asleep_;
}

}  // namespace tileyard
