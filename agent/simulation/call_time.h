// What it costs to follow a job's program, apart from its tasks.
#pragma once

#include "agent/host/flow_host.h"

namespace tileyard {

// Runs the program afresh on that host.
using SurveyableProgram = absl::FunctionRef<void(FlowHost&)>;

// Runs the start of the program into a real planner that owns no tile, and gives the mean in seconds.
double measure_call_seconds(const Registry& registry, std::int32_t agents, SurveyableProgram program);

// Of the quick survey that one agent makes before the job can start.
double measure_survey_seconds(const Registry& registry, std::int32_t agents, SurveyableProgram program);

}  // namespace tileyard
