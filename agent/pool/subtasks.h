// Spawning and joining inside a task.
#pragma once

#include <span>

#include "agent/pool/pool.h"

namespace tileyard {

// What a ty_group holds. Zeroed memory is an empty group.
struct JoinCounter {
  std::atomic<std::int64_t> unfinished{0};
  Coroutine* joiner = nullptr;
};

// These run on a worker of `pool`, and may return on another.

// False, with the subtask run at once, if the worker's deque is full and too many tasks wait already.
bool spawn(Pool& pool, JoinCounter& group, ty_subtask_fn run, std::span<const std::byte> closure);
// Runs the group's own subtasks, and gives up the worker if thieves have the rest.
void join(Pool& pool, JoinCounter& group);
void run_subtask(Pool& pool, Subtask& subtask);

}  // namespace tileyard
