// What an agent can tell without a cluster: the functions on offer, and what a workflow would need.
#pragma once

#include <tileyard/internal/link.pb.h>

#include <string>
#include <vector>

namespace tileyard {

class Session;

// These run `tileyard-agent` with the plugins, and throw a Failure if it objects.
std::vector<v1::Function> local_functions(const std::vector<std::string>& plugins);

struct LocalSurvey {
  internal::SurveyResult result;
  // In JSON, if one was asked for.
  std::string prediction;
  // The first two are of the smallest agent, and the last of all. Each is 0 if it is not known.
  std::int64_t memory = 0;
  std::int64_t disk = 0;
  std::int64_t cores = 0;
};

// `survey` has all but the inputs. Files that only this program can read go as their shapes, and so do kept
// arrays, which are looked up in `session`. That may be null if the workflow uses none.
// `prediction_words` are the agent's options for a prediction, if one is wanted.
LocalSurvey survey_locally(internal::Survey survey, const Session* session,
                           const std::vector<std::string>& plugins,
                           const std::vector<std::string>& prediction_words);

// The same counts from the session's cluster, with its plugins.
v1::Estimate estimate_in(Session& session, v1::Workflow workflow);

}  // namespace tileyard
