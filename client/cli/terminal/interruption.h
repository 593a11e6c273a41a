// Ctrl-C, SIGTERM and SIGHUP. The first asks the command to stop and tidy up; a second Ctrl-C ends it at
// once.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <stop_token>

namespace tileyard {

class Failure;

// Call once, before any other thread exists. Until `defer_interruptions` there is nothing to tidy up, so a
// signal ends the program at once: with the exit code of `give_up`, which runs on another thread.
void catch_interruptions(std::function<int(const Failure&)> give_up);

// From now on, the command watches `interruption()` and ends by itself.
void defer_interruptions();

std::stop_token interruption();

// Sleeps. Throws a Failure as soon as the command is interrupted.
void pause_for(std::chrono::milliseconds time);

// Whether SIGUSR1, which is Slurm's warning, has come since the last call. Any thread may call.
bool take_checkpoint_request();

// From now on, the signals are this child's to act on; 0 takes them back.
void pass_interruptions_to(pid_t child);

}  // namespace tileyard
