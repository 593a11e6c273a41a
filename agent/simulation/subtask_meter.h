// Runs a kernel's subtasks one after another, and works out how long they would take side by side.
#pragma once

#include <tileyard/abi.h>

#include "agent/pool/clock.h"

namespace tileyard {

// Stands behind the ty_task of a trial, in which a failure is only a status. One thread.
class SubtaskMeter : public ty_task {
 public:
  SubtaskMeter();

  // Of the time since it was made: the share during which subtasks were under way, how many at once, and in
  // how many phases of equal length.
  struct Reading {
    double shared = 0;
    double parallelism = 1;
    double phases = 1;
  };
  Reading read() const;

 private:
  static const ty_host& table();
  void spawn(ty_group& group, ty_subtask_fn run, const void* closure, std::int32_t bytes);
  void join(ty_group& group);
  // The clock of a machine with a core for every subtask.
  Nanoseconds ideal_now() const { return now() - saved_; }

  const Nanoseconds start_ = now();
  Nanoseconds saved_ = 0;
  std::int32_t open_groups_ = 0;
  Nanoseconds forked_ = 0;           // when the first of them opened
  double shared_ = 0, squares_ = 0;  // sums over the phases
};

}  // namespace tileyard
