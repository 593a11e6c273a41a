// Asks one agent to size a job.
#pragma once

#include "daemon/calls/failure.h"
#include "daemon/membership/agent_links.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Destroying it before the result has come stops the agent's work. Owned by the strand.
class Survey : private JobListener {
 public:
  Survey(AgentLinks& links, const internal::Submission& submission, bool thorough, Wake on_result)
      : links_(links),
        job_(submission.job()),
        agent_(static_cast<AgentId>(job_ % links.agents())),
        on_result_(std::move(on_result)),
        listening_(links.listen(job_, *this)) {
    internal::DaemonMessage message;
    *message.mutable_survey()->mutable_submission() = submission;
    message.mutable_survey()->set_thorough(thorough);
    links_.send(agent_, message);
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  ~Survey() override {
    if (result_) return;
    internal::DaemonMessage message;
    message.mutable_stop_job()->set_job(job_);
    links_.send(agent_, message);
  }

  // Empty until the agent has answered.
  const std::optional<absl::StatusOr<internal::SurveyResult>>& result() const { return result_; }
  // Call before an Execution listens for the same job.
  void stop_listening() { listening_ = {}; }

 private:
  void on_message(AgentId /*agent*/, internal::AgentMessage& message) override {
    if (!message.has_survey_result()) return;
    if (message.survey_result().has_error()) {
      result_ = as_status(message.survey_result().error());
    } else {
      result_ = std::move(*message.mutable_survey_result());
    }
    on_result_();
  }

  AgentLinks& links_;
  std::int64_t job_;
  AgentId agent_;
  Wake on_result_;
  Handle listening_;
  std::optional<absl::StatusOr<internal::SurveyResult>> result_;
};

}  // namespace tileyard
