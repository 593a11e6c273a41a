// From the words of a command line to a command that has run. Only command_line.cc includes CLI11.
#pragma once

#include <string>
#include <vector>

#include "client/cli/syntax/command.h"

namespace tileyard {

// Runs the command that `words` name, or answers --help or --version. Throws a Failure on bad usage.
Report run_command_line(const std::vector<CommandGroup>& groups, Report (*version)(),
                        std::vector<std::string> words);

}  // namespace tileyard
