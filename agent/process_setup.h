// The agent as a process: its limits, its signals and its log.
#pragma once

#include <string>

namespace tileyard {

// Call before any thread starts. SIGTERM and SIGINT are then seen only by `await_stop_signal`.
void set_up_process();
// False if the time runs out first.
bool await_stop_signal(int seconds);
// If the file cannot be opened, the log stays where it was.
void log_to_file(const std::string& path);

}  // namespace tileyard
