// The numbers that decide how far a job looks ahead and how its tiles travel. The agents, the daemon and the
// simulator all read them here, so a prediction follows any change.
#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

struct RuntimeTuning {
  // The window is how many unfinished tasks an agent may have. It is large enough to look ahead, and small
  // enough for their records to stay in cache.
  Index least_window = 2048;
  Index window_per_worker = 128;
  // A checkpoint waits for all that is in the window, so where one may be taken, large tiles narrow it.
  Index large_tile_bytes = Index{1} << 20;
  Index long_tasks_per_worker = 192;
  // A program that has found the window full waits for this share of it, but for no more than so many places.
  Index refill_divisor = 8;
  Index largest_refill = 64;

  // A program runs in turns of some tens of microseconds, since finished tasks and notices wait for a turn's
  // end. The unit of effort is a call that this agent only looks at.
  Index effort_of_a_turn = 4096;
  Index effort_of_a_task = 32;
  Index effort_of_a_breath = 1024;

  // Room for copies beyond one task's lets an agent fetch ahead, and keep what it will need again. A
  // factorisation goes through its whole panel for each column, so less than a panel means fetching it again.
  Index least_copy_slack = Index{96} << 20;
  Index copy_slack_divisor = 4;  // of the job's arrays
  // However small the arrays, each worker needs the copies of a few tasks, or most would wait for room.
  Index copied_tasks_per_worker = 6;
  Index most_copy_slack_per_worker = Index{64} << 20;
  Index spare_memory_divisor = 4;  // the slack takes no more than this share of the memory that is left

  // A job that pages leaves this share of the memory to small jobs. Of what it claims beyond its least, these
  // shares are for copies and for tiles that others are fetching, and the rest is for its window.
  Index memory_left_by_paging_divisor = 4;
  Index paged_copies_divisor = 5;
  Index served_divisor = 8;
  // A job with compressed tiles keeps the copies of so many of its largest tasks, or at least so many bytes.
  Index thrifty_tasks = 3;
  Index thrifty_copy_bytes = Index{24} << 20;

  // Transfers go in chunks, few at a time, so that a notice never waits long behind them, and so that one
  // stuck peer cannot fill the provider's queue.
  Index chunk_bytes = Index{512} << 10;
  Index chunks_per_peer = 4;

  // Beyond so many readers, a tile of this size goes from reader to reader, in a binary tree.
  Index direct_readers = 2;
  Index least_relayed_bytes = Index{128} << 10;

  // A job lends tasks once it has tiles of this size. A task is lent if it has enough flops, and between
  // hosts if a core of that speed would take so many times as long over it as the link over its tiles.
  Index least_lent_bytes = Index{512} << 10;
  double least_lent_flops = 2e7;
  double core_flops = 50e9;
  double work_over_transfer = 4;
  // In ready tasks for each worker: an agent borrows at or below the first, and lends above the second.
  Index hungry_load = 1;
  Index ample_load = 2;

  constexpr Index window(Index workers) const { return std::max(least_window, window_per_worker * workers); }
  constexpr Index window_of_long_tasks(Index workers) const { return long_tasks_per_worker * workers; }
  constexpr Index refill(Index places) const {
    return std::clamp<Index>(places / refill_divisor, 1, largest_refill);
  }
  // `array_bytes` are the job's inputs and own arrays on one agent.
  constexpr Index copy_slack(Index array_bytes, Index task_bytes, Index workers) const {
    return std::max({least_copy_slack, array_bytes / copy_slack_divisor,
                     workers * std::min(copied_tasks_per_worker * task_bytes, most_copy_slack_per_worker)});
  }
  constexpr Index most_copy_slack(Index spare_bytes) const {
    return std::max<Index>(spare_bytes, 0) / spare_memory_divisor;
  }
};

inline constexpr RuntimeTuning kTuning;

}  // namespace tileyard
