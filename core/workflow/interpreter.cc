#include "core/workflow/interpreter.h"

#include "core/workflow/lexer.h"
#include "core/workflow/paths.h"

namespace tileyard::workflow {
namespace {

constexpr std::int64_t kStepsPerBreath = 1024;
// Even two iterations of each loop are too many in a deep nest, so a survey then makes do with one.
constexpr std::int64_t kMostLateBreaths = 64;
// Of a loop that becomes a range call.
constexpr std::uint64_t kFewestTurns = 16;
constexpr std::uint64_t kMostTurns = std::uint64_t{1} << 24;

// Unsigned, since 2^64 - 1 iterations can be asked for.
std::uint64_t iterations(Index begin, Index end, Index step) {
  if (step > 0 ? begin >= end : begin <= end) return 0;
  const auto difference = [](Index high, Index low) {
    return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  };
  if (step == 1) return difference(end, begin);
  return step > 0 ? (difference(end, begin) - 1) / difference(step, 0) + 1
                  : (difference(begin, end) - 1) / difference(0, step) + 1;
}

}  // namespace

Interpreter::Interpreter(const Code& code, WorkflowRuntime& runtime, Variables& variables,
                         Evaluator& evaluator)
    : code_(code),
      runtime_(runtime),
      flow_(runtime.flow()),
      variables_(variables),
      evaluator_(evaluator),
      tile_caller_(code, runtime, variables, evaluator),
      steps_to_breath_(kStepsPerBreath) {
  for (const std::string& name : code.names) labels_.push_back(name.c_str());
  for (const Source& source : code.sources) labels_[source.slot] = source.spec.name.c_str();
}

void Interpreter::run(const std::vector<Instruction>& steps) {
  for (const Instruction& step : steps) {
    runtime_.line = step.line;
    --steps_to_breath_;
    if (step.kind == Instruction::Kind::tile_call)
      tile_caller_.call(step.call);
    else
      run_other(step);
    evaluator_.settle();
    if (!step.dead.empty()) drop(step.dead);
  }
}

void Interpreter::drop(const std::vector<Slot>& dead) {
  for (const Slot slot : dead) {
    if (is_object(variables_[slot])) variables_.take(slot);
  }
}

void Interpreter::run_other(const Instruction& step) {
  switch (step.kind) {
    case Instruction::Kind::loop:
      return loop(step);
    case Instruction::Kind::branch:
      return branch(step);
    case Instruction::Kind::repeat:
      return repeat(step);
    case Instruction::Kind::assign:
      assign(step);
      break;
    case Instruction::Kind::save:
      save(step);
      break;
    case Instruction::Kind::swap:
      variables_.swap(step.targets[0], step.targets[1]);
      break;
    case Instruction::Kind::free:
      for (const Slot slot : step.targets) variables_.clear(slot, "was freed", step.line);
      break;
    case Instruction::Kind::fence:
      variables_.publish();
      flow_.fence();
      break;
    default:
      evaluator_.evaluate(step.operands[0]);
  }
  // Beside a routine, the cost of publishing and breathing is nothing.
  if (evaluator_.take_routine_ran() || step.kind == Instruction::Kind::save)
    breathe();
  else if (loops_.empty())
    variables_.publish();
}

void Interpreter::assign(const Instruction& step) {
  const Slot target = step.targets[0];
  const ty_value result = evaluator_.evaluate(step.operands[0]);
  if (is_number(result) || result.kind == kUnknown) return variables_.set_number(target, result);
  if (result.kind == TY_NONE) throw invalid_input("there is no value to assign to ", code_.names[target]);
  Value value = Value::share(flow_.raw(), result);
  evaluator_.settle();
  variables_.take(target);
  value = evaluator_.unshared(value, [&](const ty_array* array) { return variables_.held(array); });
  if (value.is_array()) {
    const Array array = value.array();
    flow_.relabel(array, array.structure(), array.info().dimensions, labels_[target]);
  }
  variables_.set(target, std::move(value));
}

void Interpreter::save(const Instruction& step) {
  const ty_value array = evaluator_.evaluate(step.operands[0]);
  if (array.kind == kUnknown) return runtime_.inexact();
  if (array.kind != TY_ARRAY) throw invalid_input("save needs an array, not ", describe(array));
  std::string path;
  for (std::size_t i = 1; i < step.operands.size(); ++i) {
    const ty_value part = evaluator_.evaluate(step.operands[i]);
    if (part.kind == kUnknown) return runtime_.inexact();
    if (!is_number(part) && part.kind != TY_TEXT)
      throw invalid_input("a path holds numbers and texts, not ", describe(part));
    std::string text = format(part);
    if (std::ssize(text) < step.widths[i])
      text.insert(text.starts_with('-') ? 1 : 0, step.widths[i] - text.size(), '0');
    path += text;
  }
  if (path.empty()) throw invalid_input("the path of save is empty");
  variables_.publish();
  runtime_.save(Value::share(flow_.raw(), array).array(), path_from(code_.directory, path));
}

void Interpreter::loop(const Instruction& step) {
  Index begin = 0;
  Index end = 0;
  Index stride = 1;
  const bool known = evaluator_.integer(step.operands[0], begin, "the start of a loop") &&
                     evaluator_.integer(step.operands[1], end, "the end of a loop") &&
                     evaluator_.integer(step.operands[2], stride, "the step of a loop");
  if (known && stride == 0) throw invalid_input("the loop over ", step.text, " has a step of zero");
  const std::uint64_t count = known ? iterations(begin, end, stride) : 2;
  ty_value& counter = variables_.counter(step.counter);
  counter = known ? integer_value(begin) : unknown(TY_INTEGER);
  loops_.push_back(&step);
  std::uint64_t done = 0;
  for (; done < count && enter(step, done); ++done) {
    if (!known) [[unlikely]] {
      speculate(step, step.body);
      continue;
    }
    if (done > 0) counter.as.integer += stride;
    // The first and the last turn stay plain calls. They meet any fault of shapes, and so name the counter.
    if (done == 1 && call_each(step, stride, count - 2)) [[unlikely]] {
      done = count - 1;
      counter.as.integer += static_cast<Index>(count - 2) * stride;
    }
    run(step.body);
  }
  if (!known || done < count) cut_short(step);
  loops_.pop_back();
}

bool Interpreter::call_each(const Instruction& loop, Index stride, std::uint64_t count) {
  if (loop.steerable || count < kFewestTurns || count > kMostTurns || loop.body.size() != 1) return false;
  const Instruction& step = loop.body.front();
  if (step.kind != Instruction::Kind::tile_call) return false;
  loops_.pop_back();
  const bool called = tile_caller_.call_each(step.call, loop.counter, variables_.counter(loop.counter),
                                             stride, static_cast<Index>(count));
  loops_.push_back(&loop);
  return called;
}

void Interpreter::repeat(const Instruction& step) {
  const bool tested = step.operands.size() > 2;
  Index most = 0;
  Index every = 1;
  bool exact = true;
  // Steering can change the bounds, unless they also depend on variables, which are read only once.
  const auto read_bounds = [&](bool again) {
    if (!again || step.operands[0].invariant)
      exact = evaluator_.integer(step.operands[0], most, "repeat") && exact;
    if (!again || step.operands[1].invariant)
      exact = evaluator_.integer(step.operands[1], every, "every") && exact;
    if (!exact) {
      most = 2;
      every = 1;
    }
    if (most < (tested ? 1 : 0))
      throw invalid_input("repeat must be at least ", tested ? 1 : 0, ", not ", most);
    if (every < 1) throw invalid_input("every must be at least 1, not ", every);
  };
  read_bounds(false);
  std::uint64_t epoch = variables_.epoch();
  ty_value& counter = variables_.counter(step.counter) = integer_value(0);
  Index& done = counter.as.integer;
  loops_.push_back(&step);
  bool reached = false;
  while (!reached && done < most) {
    if (!enter(step, done)) {
      exact = false;
      break;
    }
    ++done;
    if (exact || done == 1)
      run(step.body);
    else
      speculate(step, step.body);
    runtime_.line = step.line;
    if (std::exchange(epoch, variables_.epoch()) != variables_.epoch()) read_bounds(true);
    if (!tested || (done % every != 0 && done < most)) continue;
    const std::optional<bool> holds = evaluator_.test(step.operands[2]);
    evaluator_.settle();
    if (evaluator_.take_routine_ran()) breathe();
    exact = exact && holds.has_value();
    reached = holds.value_or(done >= 2);
  }
  loops_.pop_back();
  if (!exact) return cut_short(step);
  if (!tested || reached) return;
  std::set<std::string> values;
  walk(step.operands[2], [&](const Expression& part) {
    if (part.kind == Expression::Kind::variable && is_number(variables_[part.slot]))
      values.insert(concat(", ", part.name, "=", format(variables_[part.slot])));
  });
  std::string list;
  for (const std::string& value : values) list += value;
  variables_.publish();
  throw Error(
      Reason::not_converged,
      concat(excerpt(step.text), " is still false after ", done, done == 1 ? " iteration" : " iterations",
             list.empty() ? "" : " (" + list.substr(2) + ")", ": raise 'repeat', or loosen 'until'"));
}

void Interpreter::branch(const Instruction& step) {
  if (const std::optional<bool> holds = evaluator_.test(step.operands[0]))
    return run(*holds ? step.body : step.otherwise);
  runtime_.inexact();
  const Variables::Snapshot before = variables_.snapshot();
  speculate(step, step.otherwise);
  const Variables::Snapshot other = variables_.snapshot();
  variables_.restore(before);
  speculate(step, step.body);
  variables_.merge(other, step.targets);
}

bool Interpreter::enter(const Instruction& loop, std::uint64_t done) {
  if (--steps_to_breath_ <= 0) [[unlikely]]
    breathe();
  if (done >= most_iterations_) [[unlikely]]
    return false;
  if (loop.steerable) {
    if (const auto* changed = runtime_.enter_iteration()) variables_.steer(*changed);
  }
  return true;
}

void Interpreter::breathe() {
  steps_to_breath_ = kStepsPerBreath;
  variables_.publish();
  if (!runtime_.breathe()) most_iterations_ = ++late_breaths_ > kMostLateBreaths ? 1 : 2;
}

void Interpreter::cut_short(const Instruction& loop) {
  runtime_.inexact();
  variables_.forget(loop.targets);
}

void Interpreter::speculate(const Instruction& step, const std::vector<Instruction>& steps) {
  const std::size_t depth = loops_.size();
  const bool outer = std::exchange(tile_caller_.speculating, true);
  bool failed = false;
  try {
    run(steps);
  } catch (const Error&) {
    failed = true;
  }
  tile_caller_.speculating = outer;
  if (!failed) return;
  loops_.resize(depth);
  evaluator_.settle();
  variables_.forget(step.targets);
}

std::string Interpreter::loop_values() const {
  std::string list;
  for (const Instruction* loop : loops_) {
    list += concat(list.empty() ? "" : ", ",
                   loop->kind == Instruction::Kind::repeat ? "iteration " : loop->text + "=",
                   format(variables_[loop->counter]));
  }
  return list;
}

}  // namespace tileyard::workflow
