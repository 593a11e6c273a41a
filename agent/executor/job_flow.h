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
  int fence() override;
  FlowArray& borrow(const Layout& layout, std::string_view name, std::span<std::byte* const> tiles) override;
  bool breathe() override;
  void await(absl::FunctionRef<bool()> done) override;

  // For the driver.
  bool runnable() const {
    return !coroutine_.done() && ((stopped_ && !member_runs_) || !blocker_ || (*blocker_)());
  }
  // Runs the program for a short while.
  void expand();
  bool done() const { return coroutine_.done(); }
  bool awaits_outside() const { return awaits_outside_; }
  void stop() { stopped_ = true; }
  // If the task only hands a value to `read`, does that and returns true.
  bool serve_read(const JobTask& task);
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

  void wait_until(absl::FunctionRef<bool()> done);
  void spend(Index effort) {
    if ((effort_left_ -= effort) <= 0) coroutine_.yield();
  }

  Job& job_;
  JobPort& port_;
  Program program_;
  Coroutine coroutine_;
  std::optional<absl::FunctionRef<bool()>> blocker_;
  bool awaits_outside_ = false;
  bool member_runs_ = false;
  Index effort_left_ = 0;
  Index read_offset_ = 0;
  std::span<std::byte> read_into_;  // empty unless `read` waits
  std::map<std::string, Value, std::less<>> scalars_;
};

}  // namespace tileyard
