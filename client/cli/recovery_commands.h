// checkpoint, join and drain.
#pragma once

#include "client/cli/command.h"

namespace tileyard {

std::vector<Command> recovery_commands();

}  // namespace tileyard
