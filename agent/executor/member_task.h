// The task that runs this agent's member of a team step.
#pragma once

#include "agent/host/bound_call.h"
#include "agent/team/post.h"

namespace tileyard {

// The job's program makes it and keeps it until the task has finished. The task's worker only reads it.
class MemberTask {
 public:
  // Traces and errors name a task by its kernel, so each step's name has one, for as long as the process.
  static const ty_kernel& kernel_of(const ty_step& step);

  // All earlier tasks must have finished. `hash` is the flow's, by which members know that they have come to
  // the same step.
  MemberTask(TeamPost& post, const ty_step& step, std::uint64_t hash);

  KernelCall call(std::int32_t line) const;

 private:
  static int run(ty_task* task, const ty_argument* arguments) noexcept;

  TeamPost& post_;
  const ty_step& step_;
  std::vector<StepArray> arrays_;
  std::uint64_t digest_;
};

}  // namespace tileyard
