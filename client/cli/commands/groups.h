// The groups of commands in this folder, each of which has a file of its name.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

CommandGroup cluster_commands();
CommandGroup array_commands();
CommandGroup workflow_commands();
CommandGroup job_commands();
CommandGroup observing_commands();
CommandGroup bench_commands();
// `all` must outlive the group.
CommandGroup setup_commands(const std::vector<CommandGroup>& all);

}  // namespace tileyard
