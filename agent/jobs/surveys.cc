#include "agent/jobs/surveys.h"

#include "agent/jobs/job_messages.h"
#include "core/workflow/messages.h"

namespace tileyard {

JobSurvey::JobSurvey(const Registry& registry, const WorkflowSetting& setting,
                     const internal::Survey& request, std::int32_t agents)
    : job_(request.submission().job()),
      workflow_(setting, request.submission(), nullptr),
      surveyor_(registry, agents, request.thorough(), request.graph() ? &graph_.emplace() : nullptr) {
  if (request.rehearse()) surveyor_.rehearsal.emplace();
}

internal::SurveyResult JobSurvey::run() {
  internal::SurveyResult result;
  result.set_job(job_);
  workflow_.putting_out = [&](const std::string& key, bool whole, const FlowArray& array) {
    if (whole) (*result.mutable_outputs())[key] = to_message(array);
  };
  workflow_.run(surveyor_);
  if (surveyor_.failure)
    *result.mutable_error() = to_message(*surveyor_.failure);
  else if (graph_)
    result.set_dot(graph_->dot());

  const InputFiles& files = workflow_.input_files();
  result.mutable_files()->insert(files.marks().begin(), files.marks().end());
  for (const std::string& link : files.links()) result.add_input_links(printable(link));
  SurveyCounts& counts = surveyor_.counts;
  counts.exact = counts.exact && workflow_.exact();
  for (const auto& figures : counts.forecasts)
    result.add_forecasts()->mutable_figures()->insert(figures.begin(), figures.end());
  v1::Estimate& estimate = *result.mutable_estimate();
  estimate.set_tasks(counts.tasks);
  estimate.set_flops(counts.flops);
  estimate.mutable_array_bytes()->Assign(counts.array_bytes.begin(), counts.array_bytes.end());
  estimate.mutable_input_bytes()->Assign(counts.input_bytes.begin(), counts.input_bytes.end());
  estimate.set_task_bytes(counts.needs.copied_bytes);
  estimate.set_largest_task_bytes(counts.needs.task_bytes);
  estimate.set_largest_tile_bytes(counts.needs.tile_bytes);
  estimate.set_team_bytes(counts.needs.team_bytes);
  estimate.set_team_array_bytes(counts.needs.team_array_bytes);
  estimate.set_compressed(counts.packed);
  estimate.set_moved_bytes(counts.moved_bytes);
  estimate.set_exact(counts.exact);
  return result;
}

}  // namespace tileyard
