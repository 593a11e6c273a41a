// `tileyard top`: what the cluster is doing now.
#pragma once

#include "client/cli/syntax/command.h"

namespace tileyard {

Command top_command();

}  // namespace tileyard
