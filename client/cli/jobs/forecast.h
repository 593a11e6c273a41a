// What a dry run says of compressed matrices. An agent samples their tiles, for which it needs the points.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "client/cli/launching/session.h"

namespace tileyard {

// Puts the elements of thin files and kept arrays into the workflow. False if those of a file cannot be had.
bool inline_thin_inputs(v1::Workflow& workflow, const Session* session);

// `cores` are those of the whole cluster, or 0 if that is not known.
void add_forecasts(const internal::SurveyResult& result, std::int64_t cores, Report& report);

}  // namespace tileyard
