// An unfinished job: it waits for its inputs, is surveyed, waits for memory, runs, and hands over its
// outputs.
#pragma once

#include "daemon/state/execution.h"
#include "daemon/state/replies.h"
#include "daemon/state/resources.h"
#include "daemon/state/survey.h"

namespace tileyard {

// A workflow that has passed every check that needs no agent.
struct CheckedWorkflow {
  std::unique_ptr<internal::Submission> submission;  // without a job or inputs yet
  std::unique_ptr<Program> program;
  Inputs inputs;

  static absl::StatusOr<CheckedWorkflow> check(const Resources& resources, v1::Workflow workflow,
                                               bool streamed);
};

// Owned by the strand.
class JobRun {
 public:
  // Promises the job's effects. `description` is kept up to date, and must outlive this; `wake` asks for
  // `advance`.
  JobRun(Resources& resources, CheckedWorkflow workflow, bool trace, v1::Job& description, Wake wake);

  // Goes as far as it can. Once it returns the job's outcome, the catalogue is settled: destroy it then.
  std::optional<absl::Status> advance();
  // A job on the agents ends once they are quiet; any other at the next `advance`.
  void stop(const absl::Status& reason);

  // A streamed job takes one batch at a time, which waits here until the agents have room.
  bool wants_batch() const { return !batch_; }
  void feed(internal::Batch batch);

  // True while it is queued for no longer than an agent takes to size it.
  bool starting() const {
    return phase_ == Phase::inputs ? description_.waiting_for().empty() : phase_ == Phase::survey;
  }
  absl::Status steer(const std::shared_ptr<SteeringOrder>& order);
  // After the outcome.
  Trace take_trace() { return execution_ ? execution_->take_trace() : Trace{}; }

 private:
  enum class Phase : std::uint8_t { inputs, survey, memory, running, replies, done };

  // Each returns whether its phase is over, having begun the next.
  absl::StatusOr<bool> step();
  absl::StatusOr<bool> await_inputs();
  absl::StatusOr<bool> await_survey();
  absl::StatusOr<bool> await_memory();
  absl::StatusOr<bool> await_agents();
  absl::Status check_outputs() const;
  absl::Status fail(const absl::Status& status);
  const v1::Workflow& workflow() const { return workflow_.submission->workflow(); }

  Resources& resources_;
  v1::Job& description_;
  Wake wake_;
  bool trace_;
  Seconds submitted_;
  Phase phase_ = Phase::inputs;
  absl::Status stop_reason_;
  Handle work_;
  CheckedWorkflow workflow_;
  Effects effects_;
  std::unique_ptr<Survey> survey_;
  BytesByAgent array_bytes_;
  Index task_bytes_ = 0;
  std::unique_ptr<Admission::Claim> claim_;
  std::unique_ptr<Execution> execution_;
  std::optional<internal::Batch> batch_;
  Outputs outputs_;
  std::unique_ptr<Replies> replies_;
};

}  // namespace tileyard
