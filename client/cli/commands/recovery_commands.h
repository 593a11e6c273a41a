// checkpoint, join and drain.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

std::vector<Command> recovery_commands();

}  // namespace tileyard
