#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

Command run_command();

}  // namespace tileyard
