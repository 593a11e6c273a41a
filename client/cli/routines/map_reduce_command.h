// `tileyard map-reduce`, which runs a plugin's routine on text files and shows its keys and values.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

Command map_reduce_command();

}  // namespace tileyard
