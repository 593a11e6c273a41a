#include "core/workflow/step_compiler.h"

#include <absl/strings/numbers.h>
#include <tileyard/v1/workflow.pb.h>

#include "core/workflow/lexer.h"

namespace tileyard::workflow {
namespace {

using Steps = google::protobuf::RepeatedPtrField<v1::Step>;

void check_keys(const v1::Step& step) {
  const bool calls = !step.call().empty();
  const bool branches = !step.if_().empty();
  const bool repeats = !step.repeat().empty();
  if (std::ranges::count(std::array{calls, !step.for_().empty(), branches, repeats}, true) != 1) {
    throw invalid_input("a step is exactly one of a call, 'for', 'if' and 'repeat'");
  }
  if (calls && !step.do_().empty())
    throw invalid_input("'do' belongs to 'for', 'if' or 'repeat', not to a call");
  if (!branches && !step.else_().empty()) throw invalid_input("'else' belongs to 'if'");
  if (!repeats && !step.until().empty()) throw invalid_input("'until' belongs to 'repeat'");
  if (step.until().empty() && !step.every().empty())
    throw invalid_input("'every' belongs to a 'repeat' with 'until'");
}

class StepCompiler {
 public:
  StepCompiler(Scope& scope, ExpressionCompiler& expressions, Code& code)
      : scope_(scope), expressions_(expressions), code_(code) {}

  std::vector<Instruction> compile(const Steps& steps, int depth) {
    std::vector<Instruction> instructions;
    for (const v1::Step& step : steps) {
      scope_.line = step.line();
      if (++count_ > kMaxWorkflowSteps) {
        throw LimitError("the workflow has more than ", kMaxWorkflowSteps,
                         " steps: use loops, or stream the tasks");
      }
      check_keys(step);
      Instruction& instruction = instructions.emplace_back(Instruction{.line = step.line()});
      if (step.call().empty())
        compound(step, depth, instruction);
      else
        statement(step.call(), instruction);
    }
    return instructions;
  }

 private:
  void compound(const v1::Step& step, int depth, Instruction& out) {
    if (depth >= kMaxStepNesting)
      throw LimitError("loops and conditions are nested more than ", kMaxStepNesting, " deep");
    if (!step.if_().empty()) {
      out.kind = Instruction::Kind::branch;
      out.operands.push_back(expressions_.value(parse_expression(step.if_())));
      out.body = compile(step.do_(), depth + 1);
      out.otherwise = compile(step.else_(), depth + 1);
    } else if (!step.for_().empty()) {
      const LoopSyntax loop = parse_loop(step.for_());
      out.kind = Instruction::Kind::loop;
      out.text = loop.variable;
      out.steerable = !scope_.in_loop();
      for (const Syntax* bound : {&loop.begin, &loop.end, &loop.step})
        out.operands.push_back(expressions_.count(*bound));
      out.counter = scope_.enter_loop(loop.variable);
      out.body = compile(step.do_(), depth + 1);
      scope_.leave_loop();
    } else {
      repeat(step, depth, out);
    }
    std::set<Slot> assigned;
    for (const auto* steps : {&out.body, &out.otherwise}) {
      for (const Instruction& inner : *steps) assigned.insert(inner.targets.begin(), inner.targets.end());
    }
    out.targets.assign(assigned.begin(), assigned.end());
  }

  void repeat(const v1::Step& step, int depth, Instruction& out) {
    out.kind = Instruction::Kind::repeat;
    out.text = step.until();
    out.steerable = true;
    out.operands.push_back(expressions_.count(parse_expression(step.repeat())));
    out.operands.push_back(step.every().empty() ? constant(1)
                                                : expressions_.count(parse_expression(step.every())));
    out.counter = scope_.enter_loop("");
    out.body = compile(step.do_(), depth + 1);
    scope_.line = step.line();
    if (!step.until().empty()) out.operands.push_back(expressions_.value(parse_expression(step.until())));
    scope_.leave_loop();
  }

  void statement(const std::string& text, Instruction& out) {
    const Syntax syntax = parse_statement(text);
    const bool is_call = syntax.kind == Syntax::Kind::call;
    const bool built_in =
        is_call && !is_tile_call(syntax) &&
        (syntax.name == "swap" || syntax.name == "free" || syntax.name == "fence" || syntax.name == "save");
    if (!syntax.label.empty()) {
      if (built_in) throw invalid_input(syntax.name, " has no result: leave out '", syntax.label, " ='");
      out.kind = Instruction::Kind::assign;
      out.operands.push_back(expressions_.value(syntax));
      out.targets = {scope_.assign(syntax.label)};
    } else if (!is_call) {
      throw invalid_input(excerpt(text),
                          " does nothing: a step is a call, or an assignment such as 'r = norm(A)'");
    } else if (built_in) {
      if (!std::ranges::all_of(syntax.operands, &std::string::empty, &Syntax::label)) {
        throw invalid_input("the arguments of ", syntax.name, " have no names");
      }
      if (syntax.name == "save")
        save(syntax, out);
      else
        step_on_variables(syntax, out);
    } else if (is_tile_call(syntax)) {
      out.kind = Instruction::Kind::tile_call;
      out.call = code_.tile_calls.size();
      code_.tile_calls.push_back(expressions_.tile_call(syntax));
    } else {
      out.kind = Instruction::Kind::evaluate;
      out.operands.push_back(expressions_.routine_call(syntax));
    }
  }

  void step_on_variables(const Syntax& call, Instruction& out) {
    for (const Syntax& operand : call.operands) {
      if (operand.kind != Syntax::Kind::name)
        throw invalid_input("each argument of ", call.name, " must be a variable's name");
      out.targets.push_back(scope_.read_variable(operand.name));
    }
    if (call.name == "swap") {
      if (out.targets.size() != 2) throw invalid_input("swap takes two variables, as in swap(U, V)");
      out.kind = Instruction::Kind::swap;
      scope_.swap(out.targets[0], out.targets[1]);
    } else if (call.name == "free") {
      if (out.targets.empty()) throw invalid_input("free takes one or more variables, as in free(A)");
      out.kind = Instruction::Kind::free;
    } else {
      if (!out.targets.empty()) throw invalid_input("fence takes no arguments");
      out.kind = Instruction::Kind::fence;
    }
  }

  void save(const Syntax& call, Instruction& out) {
    if (call.operands.size() != 2)
      throw invalid_input("save takes an array and a path, as in save(X, \"x_{k}.npy\")");
    out.kind = Instruction::Kind::save;
    const auto add = [&](Expression part, int width) {
      out.operands.push_back(std::move(part));
      out.widths.push_back(width);
    };
    add(expressions_.value(call.operands[0]), 0);
    const Syntax& path = call.operands[1];
    if (path.kind == Syntax::Kind::field && path.name == "npy")
      throw invalid_input("the path of save needs quotes, as in save(X, \"x.npy\")");
    if (!path.literal.is_text()) return add(expressions_.value(path), 0);

    std::string_view rest = path.literal.text();
    while (!rest.empty()) {
      const std::size_t plain = std::min(rest.find_first_of("{}"), rest.size());
      const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
      if (plain > 0 || doubled) {
        add(constant(rest.substr(0, doubled ? 1 : plain)), 0);
        rest.remove_prefix(doubled ? 2 : plain);
        continue;
      }
      const std::size_t close = rest.find('}');
      if (close == 0 || close == std::string_view::npos)
        throw invalid_input("the braces in ", excerpt(path.literal.text()), " do not match");
      const std::string_view inside = rest.substr(1, close - 1);
      const std::size_t colon = inside.find(':');
      add(expressions_.value(parse_expression(inside.substr(0, colon))),
          colon == std::string_view::npos ? 0 : padded_width(inside.substr(colon + 1)));
      rest.remove_prefix(close + 1);
    }
  }

  static int padded_width(std::string_view format) {
    constexpr int kWidest = 20;
    int width = 0;
    if (!format.starts_with('0') ||
        !absl::SimpleAtoi(format.substr(0, format.size() - (format.ends_with('d') ? 1 : 0)), &width) ||
        width > kWidest) {
      throw invalid_input(excerpt(format),
                          " is not a format for a path: {k:04} pads k with zeros to 4 digits");
    }
    return width;
  }

  Scope& scope_;
  ExpressionCompiler& expressions_;
  Code& code_;
  std::size_t count_ = 0;
};

}  // namespace

void compile_steps(const v1::Workflow& workflow, Scope& scope, ExpressionCompiler& expressions, Code& code) {
  code.steps = StepCompiler(scope, expressions, code).compile(workflow.steps(), 0);
}

}  // namespace tileyard::workflow
