// Sizing jobs for the daemon and for `--dry-run`.
#pragma once

#include "agent/jobs/workflow_host.h"
#include "agent/survey/surveyor.h"

namespace tileyard {

// One survey. Any thread may call `stop`.
class JobSurvey {
 public:
  JobSurvey(const Registry& registry, const WorkflowSetting& setting, const internal::Survey& request,
            std::int32_t agents);

  // Before `run`.
  void report_to(FlowObserver& observer) { surveyor_.observer = &observer; }
  internal::SurveyResult run();
  const SurveyCounts& counts() const { return surveyor_.counts; }
  bool saves_files() { return workflow_.files().has_saved(); }
  void stop() { surveyor_.stopping = true; }

 private:
  const std::int64_t job_;
  std::optional<GraphWriter> graph_;
  WorkflowHost workflow_;
  Surveyor surveyor_;
};

}  // namespace tileyard
