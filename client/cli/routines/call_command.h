// `tileyard call`: any routine, built in or from a plugin, by its signature.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

Command call_command();

}  // namespace tileyard
