// A timeline in the Trace Event format, which Perfetto and chrome://tracing read.
#pragma once

#include <functional>
#include <string_view>

#include "client/cli/traces/timeline.h"

namespace tileyard {

// A process for each agent, with a thread for each core and as many for transfers as were under way at once.
// `write` gets the text in pieces of about 1 MiB.
void write_perfetto_trace(const Timeline& timeline, const std::function<void(std::string_view)>& write);

}  // namespace tileyard
