// The rules for tasks that take less than about 30 microseconds. They change how fast a job runs, never what
// it computes, and with longer tasks they all stand aside. So the rest of the executor reads without them.
//
// Ordinarily a worker runs one task and then runs the planner itself. But moving the planner's records to
// another core takes about a microsecond, which short tasks cannot afford. So while tasks are short:
//
// - Workers take several tasks at a time.
// - One worker, the leader, runs the planner. It keeps that role, so that the records stay in its cache.
// - The other workers leave their finished tasks for the leader, and wait for it to hand them new ones. One
//   that has waited too long runs the planner itself, and is the leader until the usual one is back.
// - Tasks that take less than a few cache misses are not worth moving either, so the leader runs them all.
#pragma once

#include "agent/executor/job_port.h"
#include "agent/executor/ready_queues.h"
#include "agent/executor/worker_lane.h"

namespace tileyard {

// Any worker may call, for itself, except where a method says "driver". What runs for every task is inline.
class ShortTasks {
 public:
  enum class Search : std::uint8_t { found, none, must_drive };

  ShortTasks(const Job& job, const JobResources& resources, ReadyQueues& queues, std::span<WorkerLane> lanes)
      : job_(job), pool_(resources.pool), network_(resources.network), queues_(queues), lanes_(lanes) {}

  // Looks for tasks without running the planner, and puts them in the worker's lane. Long tasks: must_drive.
  Search find(Worker& worker) { return follows(worker) ? find_as_follower(worker) : Search::must_drive; }
  // For a worker that has run the planner and has no task. Spins until it is worth trying again, or returns
  // false. `since` is empty at the first call of a search. Long tasks: false.
  bool linger(const Worker& worker, std::optional<Stopwatch>& since) const;
  // Leaves the worker's finished tasks for the leader, or returns false. Long tasks: false.
  bool leave_finished(const Worker& worker) { return follows(worker) && leave_returns(lanes_[worker.index]); }

  // How many tasks to take at once. Long tasks: 1.
  static std::size_t batch(const WorkerLane& lane) { return lane.short_tasks.batch; }
  // Where the call of the task just taken is, if not in its record. Long tasks: null.
  static const Handoff* take_handoff(WorkerLane& lane) {
    return std::exchange(lane.short_tasks.handed, false) ? &lane.short_tasks.handoff : nullptr;
  }
  // Whether the worker's last tasks were so short that even a look at the clock counts. Long tasks: false.
  static bool very_short(const WorkerLane& lane) { return lane.short_tasks.task_time < kVeryShortTask; }
  // Call after each batch, with the time that it took.
  void note_batch(WorkerLane& lane, Nanoseconds time, Index tasks) const;

  // Driver. Call at the start of each turn in which the worker may expand the program.
  void note_turn(const Worker& worker);
  // Driver. Whether looking further ahead would only push the records of ready tasks out of the cache.
  bool has_enough_ready(const Worker& worker) const {
    return very_short(lanes_[worker.index]) && queues_.size(worker.index) >= kLargestBatch * lanes_.size();
  }
  // Driver. Gives tasks to workers that are waiting for one, and returns the rest.
  std::span<JobTask*> hand_over(std::span<JobTask*> tasks);
  // Driver. Appends the finished tasks that a worker has left. False if there are none.
  bool collect(int worker, std::vector<FinishedTask>& tasks);
  // Any thread. Whether there are any to collect.
  bool has_finished() const {
    return std::ranges::any_of(lanes_, [](const WorkerLane& l) { return l.short_tasks.returns.filled(); });
  }

 private:
  // How long the job's tasks have been taking.
  enum class Pace : std::uint8_t { tiny, brief, lasting };

  static constexpr Nanoseconds kTinyTask = 200;
  static constexpr Nanoseconds kVeryShortTask = 2 * kMicrosecond;
  static constexpr Nanoseconds kShortTask = 30 * kMicrosecond;
  // Among long tasks, a short one may be on the critical path, and must not wait for the next long one to
  // end. So the rules apply only after this many turns in a row that followed short tasks.
  static constexpr std::uint64_t kStreak = 64;
  static constexpr std::uint64_t kTurnsOfAUsualLeader = 256;
  static constexpr std::size_t kLargestBatch = 32;
  static constexpr Nanoseconds kUsualBatch = 60 * kMicrosecond;

  Pace pace() const { return pace_.load(std::memory_order_relaxed); }
  bool leads(const Worker& worker) const { return leader_.load(std::memory_order_relaxed) == worker.index; }
  // Whether spinning for another worker is of use, and keeps neither a job nor a worker from the core.
  bool may_spin(const Worker& worker) const {
    return pace() != Pace::lasting && lanes_.size() > 1 && worker.sources.size() == 1 &&
           !pool_.oversubscribed();
  }
  // Whether the worker leaves the planner to the leader.
  bool follows(const Worker& worker) const {
    const WorkerLane& lane = lanes_[worker.index];
    return !leads(worker) && usual_leader_.load(std::memory_order_relaxed) != worker.index &&
           may_spin(worker) && (lane.finished.empty() || lane.short_tasks.task_time < kShortTask);
  }
  Search find_as_follower(Worker& worker);
  Search await_task(WorkerLane& lane);
  bool leader_makes_progress() const;
  // False if the worker had better run the planner.
  bool leave_returns(WorkerLane& lane);

  const Job& job_;
  Pool& pool_;
  const Network& network_;
  ReadyQueues& queues_;
  const std::span<WorkerLane> lanes_;

  // The driver writes these, and seldom.
  alignas(kCacheLine) std::atomic<int> leader_{0};
  // The last worker to have led for long. Its cache has the records, so it leads again after an absence.
  std::atomic<int> usual_leader_{-1};
  std::atomic<Pace> pace_{Pace::lasting};

  // The driver writes these in every turn.
  alignas(kCacheLine) std::atomic<std::uint64_t> turns_{0};
  std::uint64_t last_long_turn_ = 0;
  std::uint64_t first_turn_of_leader_ = 0;
};

inline void ShortTasks::note_batch(WorkerLane& lane, Nanoseconds time, Index tasks) const {
  ShortTaskLane& own = lane.short_tasks;
  own.task_time = time / tasks + 1;
  own.usual_time += (std::min(own.task_time, 4 * kTinyTask) - own.usual_time) / 8;
  const bool batched = own.task_time < kTinyTask || pace() != Pace::lasting;
  const std::size_t most = batched ? std::min(2 * own.batch, kLargestBatch) : 1;
  own.batch = std::clamp<std::size_t>(kUsualBatch / own.task_time, 1, most);
}

inline void ShortTasks::note_turn(const Worker& worker) {
  const ShortTaskLane& own = lanes_[worker.index].short_tasks;
  const std::uint64_t turn = turns_.load(std::memory_order_relaxed) + 1;
  turns_.store(turn, std::memory_order_relaxed);
  if (own.task_time >= kShortTask) last_long_turn_ = turn;
  Pace found = Pace::lasting;
  if (turn - last_long_turn_ >= kStreak) found = own.usual_time >= kTinyTask ? Pace::brief : Pace::tiny;
  if (pace() != found) pace_.store(found, std::memory_order_relaxed);
  if (!leads(worker)) {
    leader_.store(worker.index, std::memory_order_relaxed);
    first_turn_of_leader_ = turn;
  } else if (turn - first_turn_of_leader_ == kTurnsOfAUsualLeader) {
    usual_leader_.store(worker.index, std::memory_order_relaxed);
  }
}

inline std::span<JobTask*> ShortTasks::hand_over(std::span<JobTask*> tasks) {
  if (pace() != Pace::brief) return tasks;
  for (WorkerLane& lane : lanes_) {
    if (!tasks.empty() && lane.short_tasks.handoff.give(*tasks.front())) tasks = tasks.subspan(1);
  }
  return tasks;
}

inline bool ShortTasks::collect(int worker, std::vector<FinishedTask>& tasks) {
  ShortTaskLane& other = lanes_[worker].short_tasks;
  if (!other.returns.filled()) return false;
  prefetch(&other.handoff, sizeof other.handoff);
  other.returns.take(tasks);
  return true;
}

}  // namespace tileyard
