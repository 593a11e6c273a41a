// The routines that have a command of their own.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

CommandGroup routine_commands();
CommandGroup transform_commands();

}  // namespace tileyard
