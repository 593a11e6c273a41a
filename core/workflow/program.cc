#include "core/workflow/program.h"

#include <tileyard/v1/workflow.pb.h>

#include "core/signature/suggestion.h"
#include "core/workflow/array_compiler.h"
#include "core/workflow/interpreter.h"
#include "core/workflow/lexer.h"
#include "core/workflow/liveness.h"
#include "core/workflow/outputs.h"
#include "core/workflow/sources.h"
#include "core/workflow/step_compiler.h"
#include "core/workflow/task_stream.h"

namespace tileyard {
namespace workflow {
namespace {

// "flow.yaml:12 (k=3): ", or as much of it as there is.
std::string place(const std::string& name, std::int32_t line, const std::string& loop_values) {
  std::string text = name;
  if (line == TaskStream::kLateTask)
    text = "a task past number 2147483647 of the stream";
  else if (line < 0)
    text = concat("task ", -line, " of the stream");
  else if (line > 0)
    text = name.empty() ? concat("line ", line) : concat(name, ":", line);
  if (!loop_values.empty()) text += text.empty() ? "at " + loop_values : " (" + loop_values + ")";
  return text.empty() ? text : text + ": ";
}

Supplier supplier_of(const ParameterTexts& parameters) {
  const auto found = parameters.find(kFunctionsParameter);
  return found != parameters.end() && found->second == "builtin" ? Supplier::release : Supplier::user;
}

void compile_into(const v1::Workflow& workflow, const Functions& functions, Scope& scope, Code& code) {
  const ParameterTexts parameters(workflow.params().begin(), workflow.params().end());
  for (const auto& [name, text] : parameters) scope.add_parameter(name, parameter_value(text));
  if (const auto directory = parameters.find(kDirectoryParameter); directory != parameters.end())
    code.directory = directory->second;
  ExpressionCompiler expressions(scope, functions, supplier_of(parameters));
  compile_sources(workflow, parameters, scope, expressions, code);
  compile_steps(workflow, scope, expressions, code);
  compile_destinations(workflow, parameters, scope, expressions, code);
  mark_last_uses(code);

  const std::set<Slot> written = scope.written();
  for (Source& source : code.sources) {
    source.written = code.streamed || written.contains(source.slot);
    const bool in_place = !source.has_layout() && !source.type;
    if (source.kind == Source::Kind::use && (source.consume || (source.written && in_place)))
      code.written.insert(source.text);
  }
}

// Why a parameter cannot take this value in a running job; empty if it can.
std::string objection(const std::string& name, const WorkflowParameter& parameter, const Value& value) {
  if (parameter.sizes_arrays || name == kDirectoryParameter)
    return concat(name, " describes the job's arrays, so it cannot change while the job runs");
  ty_value raw = value.raw();
  const char* wanted = nullptr;
  if (parameter.value.is_text() != value.is_text())
    wanted = value.is_text() ? "a number" : "a text";
  else if (value.is_complex() && !parameter.value.is_complex())
    wanted = "a real number";
  else if (parameter.counts && parameter.value.is_integer() && !make_integer(raw))
    wanted = "an integer";
  if (wanted != nullptr) return concat(name, " must be ", wanted, ", not ", describe(value.raw()));
  for (const Parameter* receiver : parameter.passed_to) {
    raw = value.raw();
    if (receiver->kind == Parameter::Kind::integer) make_integer(raw);
    if (!receiver->coerce(raw))
      return concat(name, " is passed as an argument, and ", receiver->complaint(raw));
  }
  return "";
}

class CompiledProgram final : public Program {
 public:
  CompiledProgram(Code code, const Functions& functions) : code_(std::move(code)), functions_(functions) {}

  const std::set<std::string>& written() const override { return code_.written; }

  std::set<std::string> files() const override {
    std::set<std::string> paths;
    for (const Source& source : code_.sources) {
      if (source.kind == Source::Kind::file) paths.insert(source.text);
    }
    return paths;
  }

  absl::Status check_steering(const std::map<std::string, std::string>& params) const override {
    for (const auto& [name, text] : params) {
      const Slot slot = code_.find_parameter(name);
      if (slot == kEmptySlot) {
        std::vector<std::string> known(code_.names.begin() + kFirstNamedSlot,
                                       code_.names.begin() + code_.first_variable());
        std::erase(known, kDirectoryParameter);
        std::erase(known, kFunctionsParameter);
        return absl::InvalidArgumentError(
            concat("the workflow has no parameter ", excerpt(name), suggestion(name, known)));
      }
      const std::string reason =
          objection(name, code_.parameters[slot - kFirstNamedSlot], parameter_value(text));
      if (!reason.empty()) return absl::InvalidArgumentError(reason);
    }
    return absl::OkStatus();
  }

  void run(WorkflowRuntime& runtime) const noexcept override {
    ty_flow* flow = runtime.flow().raw();
    // Outlives the `try`, so that a failure still has its loop values, and no array is released while
    // unwinding.
    std::shared_ptr<Execution> execution;
    try {
      execution = std::make_shared<Execution>(code_, runtime);
      runtime.locate = [name = code_.name, running = std::weak_ptr(execution)](std::int32_t line, bool now) {
        const std::shared_ptr<Execution> current = now ? running.lock() : nullptr;
        return place(name, line, current ? current->interpreter.loop_values() : "");
      };
      auto& [variables, evaluator, interpreter] = *execution;
      open_sources(code_, runtime, variables, evaluator);
      interpreter.run(code_.steps);
      variables.publish();
      if (code_.streamed) TaskStream(code_, functions_, runtime, variables).drain();
      deliver_outputs(code_, runtime, variables, evaluator);
    } catch (...) {
      detail::pass_exception(flow, flow->host->fail_flow);
    }
  }

 private:
  struct Execution {
    Execution(const Code& code, WorkflowRuntime& runtime)
        : variables(code, runtime.flow()),
          evaluator(runtime, variables),
          interpreter(code, runtime, variables, evaluator) {}

    Variables variables;
    Evaluator evaluator;
    Interpreter interpreter;
  };

  Code code_;
  const Functions& functions_;
};

}  // namespace
}  // namespace workflow

std::variant<std::unique_ptr<Program>, WorkflowError> Program::compile(const v1::Workflow& workflow,
                                                                       const Functions& functions,
                                                                       bool streamed) {
  workflow::Code code{.name = workflow.name(), .streamed = streamed};
  workflow::Scope scope(code);
  try {
    workflow::compile_into(workflow, functions, scope, code);
  } catch (const Error& error) {
    const std::int32_t line = std::max(scope.line, 0);
    return WorkflowError{workflow::place(code.name, line, "") + error.what(), line,
                         dynamic_cast<const LimitError*>(&error) != nullptr};
  }
  return std::make_unique<workflow::CompiledProgram>(std::move(code), functions);
}

}  // namespace tileyard
