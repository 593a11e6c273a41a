// Whether the running cluster would page a job, or refuse it.
#pragma once

#include "client/cli/jobs/survey.h"
#include "client/cli/syntax/command.h"

namespace tileyard {

// It takes the cluster to hold nothing else.
void add_paging(const LocalSurvey& found, std::int64_t agents, bool may_page, Report& report);

}  // namespace tileyard
