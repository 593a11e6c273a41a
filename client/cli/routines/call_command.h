// `tileyard call`: any routine, built in or from a plugin, by its signature.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

// Without the options that all routines share.
Command call_command();

}  // namespace tileyard
