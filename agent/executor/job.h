// One job on one agent: its planner, its program and its crew, and the turn at driving them.
#pragma once

#include "agent/executor/job_flow.h"
#include "agent/executor/job_port.h"
#include "agent/host/task_host.h"
#include "agent/team/post.h"

namespace tileyard {

class Crew;

struct DiskTraffic {
  Index read_bytes = 0;
  Index written_bytes = 0;
  Nanoseconds busy = 0;
};

struct JobProgress {
  Index tasks = 0;
  double flops = 0;
  Index fabric_bytes = 0;
  std::uint64_t position = 0;
  std::uint64_t hash = 0;
  bool idle = false;  // nothing will happen here without a notice
  Index notices_sent = 0;
  Index notices_received = 0;
  JobScalars::Map scalars;
  DiskTraffic traffic;  // of the agent since the job began, if that pages
};

struct JobSpec {
  std::uint64_t run = 0;
  PlannerLimits limits;
  std::int32_t priority = 0;
  bool trace = false;
  JobFlow::Program program;
  // The driver calls each at most once, and they must not block. `quiet` always comes, and comes last.
  std::function<void(const Failure&)> failed;
  std::function<void(Job&, const JobProgress&, bool finished)> quiet;
  std::int64_t id = 0;
  // The window once the job has large tiles, if not 0. A checkpoint must wait for all that is in the window.
  Index window_of_long_tasks = 0;
  bool records_reads = false;  // for JobFlow::reads
  TileSets inputs;
  Index team_bytes = 0;  // for a job that pages, whose `array_bytes` are not in memory
};

// One thread at a time drives a job, which means that it alone touches the planner, the program and the port.
// Nobody waits for that turn: a thread that finds it taken leaves its news in the inbox for the driver.
// Only workers expand the program. Any thread may call, except where a method says "driver".
class Job final : public WorkSource, public TaskGround, public std::enable_shared_from_this<Job> {
 public:
  Job(const JobResources& resources, JobSpec spec);
  ~Job() override;

  // Runs `command` as the driver, now or soon; never once the job is retired.
  void post(std::function<void()> command);
  void receive(AgentId from, std::span<const Notice> notices);
  TeamPost& team() { return team_; }
  void cancel();
  // The latest that is known, which is from now unless another thread is driving.
  JobProgress progress();
  // For a quiet job: runs `last` as the driver, and then frees all the job's tiles.
  void retire(absl::FunctionRef<void()> last);

  bool work(Worker& worker) override;
  bool has_work() const override;
  void interrupted(Worker& worker) override;
  void fail_task(Failure failure) override;

  // For a signal handler on a worker that serves this job. The kernel is null while it expands the program.
  std::int64_t id() const { return spec_.id; }
  const ty_kernel* kernel_on(const Worker& worker) const;

  // For the crew.
  enum class Turn : std::uint8_t {
    report,  // only follows events
    expand,  // may also expand the program
    feed,    // and may leave a task in the worker's lane, which it must run at once
  };
  // Empties `finished`, and drives unless another thread is at it.
  void hand_in(Worker& worker, std::vector<FinishedTask>& finished, Turn turn);
  // Whether a worker that tried now would get the turn, and have something to do in it.
  bool needs_driver() const;
  // Returns the flops. `task` may be a copy of the `record`.
  double run(const JobTask& task, const JobTask& record);

  // Driver.
  void expect_long_tasks() {
    if (spec_.window_of_long_tasks > 0)
      planner_->narrow_window(std::max(spec_.window_of_long_tasks, refill_));
  }
  Planner& planner() { return *planner_; }
  JobFlow& flow() { return flow_; }
  JobTask* take_spare();
  Index refill() const { return refill_; }
  // Once, before the program runs.
  Claim::Wish take_wish();
  bool records_reads() const { return spec_.records_reads; }
  void fail(const Failure& failure);
  // Driver, once the job is quiet. Returns how many events were not recorded.
  Index take_trace(std::vector<TaskEvent>& tasks, std::vector<TransferEvent>& transfers);

 private:
  struct Inbox {
    std::vector<FinishedTask> finished;
    std::vector<std::pair<AgentId, Notice>> notices;
    std::vector<std::function<void()>> commands;
  };

  template <class Change>
  void leave_in_inbox(const Change& change);
  bool try_to_drive() { return !driving_.load() && !driving_.exchange(true); }
  // With the turn taken; gives it up.
  void drive(Worker* worker, Turn turn);
  void take_turn(Worker* worker, Turn turn);
  bool expands(const Worker* worker, Turn turn) const;
  void empty_inbox();
  void finish(std::vector<FinishedTask>& tasks);
  void hand_out(int queue, const Worker* worker, Turn turn);
  void stop();
  JobProgress measure() const;
  DiskTraffic traffic_since(const DiskTraffic& start) const;

  const JobResources resources_;
  JobSpec spec_;
  const Index refill_;
  const std::unique_ptr<Crew> crew_;
  alignas(kCacheLine) std::atomic<bool> wants_worker_{true};

  alignas(kCacheLine) std::atomic<bool> driving_{false};
  std::atomic<bool> inbox_filled_{false};
  SpinLock inbox_lock_;
  Inbox inbox_;  // bounded by the window and the planner's per-tile state
  JobProgress known_progress_;
  std::uint64_t measurements_ = 0;

  // The driver's.
  alignas(kCacheLine) Inbox draining_;
  JobPort port_;
  TeamPost team_;  // any thread's
  std::unique_ptr<Planner> planner_;
  JobFlow flow_;
  DiskTraffic traffic_at_start_;
  Index notices_received_ = 0;
  int next_queue_ = 0;
  bool failed_ = false;
  bool reported_ = false;
};

}  // namespace tileyard
