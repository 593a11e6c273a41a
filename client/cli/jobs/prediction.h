// The predicted time of `submit --dry-run --agents N`: its options, and its part of the report.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

Options prediction_options();

// What asks `tileyard-agent --survey` for the prediction. Empty unless it is a dry run with --agents. Throws
// a Failure on a bad value.
std::vector<std::string> prediction_words(const Arguments& arguments);

// Throws a Failure if any of those options is given.
void refuse_prediction_options(const Arguments& arguments);

// `answer` is the agent's.
void add_prediction(const std::string& answer, Report& report);

}  // namespace tileyard
