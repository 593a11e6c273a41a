// A running job's program: it feeds the planner from a stack of its own, and is suspended when it must wait.
#pragma once

#include <map>

#include "agent/host/flow_host.h"
#include "agent/pool/coroutine.h"
#include "core/plan/planner.h"

namespace tileyard {

class Job;
class JobPort;
struct JobResources;
struct JobTask;

// It belongs to whoever is driving the job.
class JobFlow final : public FlowHost {
 public:
  // It must not throw, and must return once the flow's functions say that the job has stopped.
  using Program = std::function<void(JobFlow&)>;

  JobFlow(Job& job, JobPort& port, const JobResources& resources, Program program);

  // For the program.
  int call(const ty_kernel* kernel, std::span<const ty_value> arguments,
           const ty_call_options* options) override;
  int fence() override;
  FlowArray& borrow(const Layout& layout, std::string_view name, std::span<std::byte* const> tiles) override;
  bool breathe() override;
  void await(absl::FunctionRef<bool()> done) override;

  // Checkpoints (job_flow_cuts.cc). All are the driver's, except `told_to_stop`.

  struct Cut {
    std::uint64_t step = 0;
    // Exactly one is called. `reached` runs on the flow's stack, once all tasks before the step have finished
    // on every agent; `missed` if the job ends or stops first.
    std::function<void()> reached;
    std::function<void()> missed;
  };
  struct Work {
    Index tasks = 0;
    double flops = 0;
  };
  // While it is paused, the flow passes no step.
  void pause(bool paused);
  // Ends the pause. Every agent must be given the same step, which none has passed.
  void cut_at(Cut cut);
  // Before the program runs: calls before `step` are skipped, `read` is answered from `reads`, and at the
  // step `restore` runs on the flow's stack. It may throw Error.
  // The snapshot is stale unless those calls have this `digest`.
  void skip_to(std::uint64_t step, std::uint64_t digest, std::string reads, std::function<void()> restore);
  // Of the calls so far.
  std::uint64_t digest() const { return digest_before_stream_.value_or(planner_.digest()); }
  void set_streaming(bool streaming) override;
  bool skipping() const override { return restore_ != nullptr; }
  void await_at_step(absl::FunctionRef<bool()> done) override;
  // On the flow's stack: runs `work` on a thread of its own, waits for it even if the job stops, and passes
  // on what it throws. `then` follows on that thread.
  void run_aside(absl::FunctionRef<void()> work, std::function<void()> then);
  void run_aside(absl::FunctionRef<void()> work) override {
    run_aside(work, [] {});
  }
  bool told_to_stop() const override;
  std::uint64_t hash() const override { return planner_.hash(); }
  // Those that a later call, or the job's outputs, may need.
  const std::map<ArrayId, PlannedArray*>& live_arrays() const { return live_; }
  // Every value that `read` has returned, on agent 0 of a job that records them.
  const std::string& reads() const { return reads_; }
  // Whether they have become too many to keep, which every agent knows. No later step can be resumed from.
  bool reads_dropped() const;
  Work& finished() { return finished_; }
  const Work& finished() const { return finished_; }

  // For the driver.
  bool runnable() const {
    return !coroutine_.done() && ((stopped_ && !stack_lent_) || !blocker_ || (*blocker_)());
  }
  // Runs the program for a short while.
  void expand();
  bool done() const { return coroutine_.done(); }
  bool awaits_outside() const { return awaits_outside_; }
  void stop() { stopped_ = true; }
  // In place of running a task whose kernel has no function.
  void serve(const JobTask& task);
  const std::map<std::string, Value, std::less<>>& scalars() const { return scalars_; }
  using FlowHost::locate;

 private:
  FlowArray* add_array(const Layout& layout, std::string_view name) override;
  void drop_array(FlowArray& array) override;
  void add_task(const KernelCall& call) override;
  void read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) override;
  void publish(const char* name, Value scalar) override;
  void failed(Failure failure) override;
  // In job_team.cc.
  void team_step(const ty_step& step) override;
  // Stands in the graph for a step's writing of one tile. It has no function.
  static const ty_kernel& team_write_kernel();

  void submit(const KernelCall& call);
  PlannedArray* track(PlannedArray* array);
  void record_read(std::span<const std::byte> bytes);
  // Before each call. False if the call is to be skipped.
  bool pass_step() {
    if (unbroken) return !skipping();
    if (steps_ >= next_stop_) [[unlikely]]
      attend_step();
    ++steps_;
    return !skipping();
  }
  bool step_due() const { return steps_ >= next_stop_; }
  void attend_step();
  void find_next_stop();
  void leave_last_step();
  void wait_until(absl::FunctionRef<bool()> done);
  // The same even if the job stops, for when another thread or a task is using this stack.
  void wait_regardless(absl::FunctionRef<bool()> done);
  void spend(Index effort) {
    if ((effort_left_ -= effort) <= 0) coroutine_.yield();
  }

  Job& job_;
  Planner& planner_;
  JobPort& port_;
  Program program_;
  Coroutine coroutine_;
  std::optional<absl::FunctionRef<bool()>> blocker_;
  bool awaits_outside_ = false;
  bool stack_lent_ = false;
  Index effort_left_ = 0;
  Index read_offset_ = 0;
  std::span<std::byte> read_into_;  // empty unless `read` waits
  std::map<std::string, Value, std::less<>> scalars_;
  Work finished_;

  std::map<ArrayId, PlannedArray*> live_;
  std::string reads_;
  std::size_t bytes_read_ = 0;
  std::size_t reads_replayed_ = 0;
  std::uint64_t next_stop_ = UINT64_MAX;  // the first step that needs attention
  std::uint64_t resume_step_ = 0;
  std::uint64_t resume_digest_ = 0;
  std::optional<std::uint64_t> digest_before_stream_;
  std::function<void()> restore_;
  std::optional<Cut> cut_;
  bool paused_ = false;
  bool ended_ = false;
};

}  // namespace tileyard
