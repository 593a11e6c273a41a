// Runs the steps of a compiled workflow. Only the job's own stack uses it. It throws an Error for bad input,
// and Stopped once the job has failed, and then still knows where it was.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "core/workflow/tile_caller.h"

namespace tileyard::workflow {

class Interpreter {
 public:
  Interpreter(const Code& code, WorkflowRuntime& runtime, Variables& variables, Evaluator& evaluator);

  void run(const std::vector<Instruction>& steps);

  // Such as "k=3, i=4". Empty outside loops.
  std::string loop_values() const;

 private:
  void run_other(const Instruction& step);
  void assign(const Instruction& step);
  void save(const Instruction& step);
  void loop(const Instruction& step);
  // Takes these turns of a loop that is one call on tiles at once, from the counter's present value on, if it
  // can.
  bool call_each(const Instruction& loop, Index stride, std::uint64_t count);
  void repeat(const Instruction& step);
  void branch(const Instruction& step);
  void drop(const std::vector<Slot>& dead);

  // Comes before each iteration. False if a survey should leave the loop after those `done`.
  bool enter(const Instruction& loop, std::uint64_t done);
  void breathe();
  // For a survey that does not follow a loop to its end.
  void cut_short(const Instruction& loop);
  // For a survey: runs steps that the job may never come to, so their errors do not count.
  void speculate(const Instruction& step, const std::vector<Instruction>& steps);

  const Code& code_;
  WorkflowRuntime& runtime_;
  Flow& flow_;
  Variables& variables_;
  Evaluator& evaluator_;
  TileCaller tile_caller_;
  std::vector<const char*> labels_;        // by slot: what messages call an array that is assigned to it
  std::vector<const Instruction*> loops_;  // from the outermost
  std::int64_t steps_to_breath_;
  std::int64_t late_breaths_ = 0;  // since the survey had seen enough
  std::uint64_t most_iterations_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace tileyard::workflow
