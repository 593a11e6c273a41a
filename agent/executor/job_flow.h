// A running job's program: it feeds the planner from a stack of its own, and is suspended when it must wait.
#pragma once

#include <map>

#include "agent/executor/flow_stack.h"
#include "agent/executor/flow_stops.h"
#include "agent/executor/job_scalars.h"
#include "agent/executor/read_log.h"
#include "agent/host/flow_host.h"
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
  struct Work {
    Index tasks = 0;
    double flops = 0;
  };

  JobFlow(Job& job, JobPort& port, const JobResources& resources, Program program);

  // For the program, as in FlowHost.

  int call(const ty_kernel* kernel, std::span<const ty_value> arguments,
           const ty_call_options* options) override;
  int fence() override;
  int remember(Index& number) override;
  FlowArray& borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles) override;
  std::shared_ptr<TileSet> tiles_of(const FlowArray& array) const override;
  bool pages() const override { return planner_.pages(); }
  bool breathe() override;
  void await(absl::FunctionRef<bool()> done) override;
  void await_at_step(absl::FunctionRef<bool()> done) override;
  bool skipping() const override { return stops_.skipping(); }
  void set_streaming(bool streaming) override;
  // Runs `work` on a thread of its own, waits for it even if the job stops, and passes on what it throws.
  // `then` follows on that thread.
  void run_aside(absl::FunctionRef<void()> work, std::function<void()> then);
  void run_aside(absl::FunctionRef<void()> work) override {
    run_aside(work, [] {});
  }
  bool told_to_stop() const override;
  std::uint64_t hash() const override { return planner_.hash(); }

  // For snapshots.

  FlowStops& stops() { return stops_; }
  ReadLog& reads() { return reads_; }
  // Of the calls so far.
  std::uint64_t digest() const { return digest_before_stream_.value_or(planner_.digest()); }
  // Those that a later call, or the job's outputs, may need.
  const std::map<ArrayId, PlannedArray*>& live_arrays() const { return live_; }
  Work& finished() { return finished_; }
  const Work& finished() const { return finished_; }

  // For the driver.

  bool runnable() const { return stack_.runnable(); }
  // Runs the program for a short while.
  void expand() { stack_.take_turn(); }
  bool done() const { return stack_.done(); }
  bool awaits_outside() const { return awaits_outside_; }
  void stop() { stopped_ = true; }
  // In place of running a task whose kernel has no function.
  void serve(const JobTask& task);
  const JobScalars::Map& scalars() const { return scalars_.values(); }
  using FlowHost::locate;

 private:
  struct AwaitedRead {
    Index offset = 0;  // in the tile
    std::span<std::byte> into;
  };

  FlowArray* add_array(const Layout& layout, std::string_view name) override;
  void drop_array(FlowArray& array) override;
  void add_task(const KernelCall& call) override;
  void add_range(const KernelRange& range) override;
  void read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) override;
  void publish(const char* name, Value scalar) override;
  void failed(Failure failure) override;
  void team_step(const ty_step& step) override;

  void run(const Program& program);
  void await_claim(Claim& claim, Claim::Wish wish);
  Index hold_arrays_of(const ty_step& step);
  // Until `enter`, which gives the planner this call, returns true.
  template <class Enter>
  void submit(const KernelCall& call, const Enter& enter);
  PlannedArray* track(PlannedArray* array);
  // Before each call. False if the call is to be skipped.
  bool pass_step();
  bool stop_due() const { return stops_.due(steps_); }
  void attend_stop();
  // False, with the job failed, if `action` throws.
  bool attempt(const std::function<void()>& action);

  Job& job_;
  Planner& planner_;
  JobPort& port_;
  FlowStops stops_;
  FlowStack stack_;
  bool awaits_outside_ = false;
  std::optional<AwaitedRead> awaited_read_;
  ReadLog reads_;
  JobScalars scalars_;
  Work finished_;
  std::map<ArrayId, PlannedArray*> live_;
  std::optional<std::uint64_t> digest_before_stream_;
};

}  // namespace tileyard
