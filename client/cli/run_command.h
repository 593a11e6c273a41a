#pragma once

#include "client/cli/command.h"

namespace tileyard {

Command run_command();

}  // namespace tileyard
