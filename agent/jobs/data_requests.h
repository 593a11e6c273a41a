// Uploads into this agent's tiles, and downloads from them.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "agent/executor/executor.h"

namespace tileyard {

// All of the request but its `sync`. Any thread may call.
internal::DataReply serve(const internal::DataRequest& request, Executor& executor);

}  // namespace tileyard
