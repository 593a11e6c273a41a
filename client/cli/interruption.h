// Ctrl-C, SIGTERM and SIGHUP. The first asks the command to stop and tidy up; a second Ctrl-C ends it at
// once.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <stop_token>

namespace tileyard {

// Call once, before any other thread exists.
void catch_interruptions();

std::stop_token interruption();

// Sleeps. Throws a Failure as soon as the command is interrupted.
void pause_for(std::chrono::milliseconds time);

// From now on, the signals are this child's to act on; 0 takes them back.
void pass_interruptions_to(pid_t child);

}  // namespace tileyard
