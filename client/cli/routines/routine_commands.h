// The commands that call one routine: one for each TILEYARD_COMMAND, and `call` and `map-reduce` for any
// other.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

CommandGroup linear_algebra_commands();
CommandGroup transform_commands();

}  // namespace tileyard
