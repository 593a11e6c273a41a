// `tileyard top`: what the cluster is doing now.
#pragma once

#include "client/cli/command.h"

namespace tileyard {

Command top_command();

}  // namespace tileyard
