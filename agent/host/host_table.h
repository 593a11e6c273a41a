// The agent's side of the plugin ABI.
#pragma once

#include <tileyard/abi.h>

namespace tileyard {

// Its functions take a ty_flow that is a FlowHost, and a ty_task that is a TaskHost.
const ty_host& host_table();

}  // namespace tileyard
