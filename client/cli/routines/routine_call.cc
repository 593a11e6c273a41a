#include "client/cli/routines/routine_call.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "client/cli/jobs/job_runner.h"
#include "client/cli/jobs/staged_workflow.h"
#include "client/cli/reports/array_report.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"
#include "core/workflow/function_names.h"

namespace tileyard {

Options RoutineCall::options() { return submission_options() + Session::options(); }

RoutineCall::RoutineCall(const Arguments& arguments, std::string routine, std::string result)
    : arguments_(arguments),
      routine_(std::move(routine)),
      result_(std::move(result)),
      request_(submission_from(arguments)) {}

v1::ArraySource& RoutineCall::pass_operand(const std::string& variable, const std::string& operand,
                                           const std::string& keyword) {
  v1::ArraySource& source = pass_source(variable, source_of(operand), keyword);
  if (const auto tile = arguments_.integer("--tile", 1)) source.set_tile(absl::StrCat(*tile));
  return source;
}

v1::ArraySource& RoutineCall::pass_source(const std::string& variable, const v1::ArraySource& source,
                                          const std::string& keyword) {
  pass(keyword, variable);
  return (*request_.mutable_workflow()->mutable_arrays())[variable] = source;
}

void RoutineCall::pass(const std::string& keyword, const std::string& expression) {
  passed_.push_back(absl::StrCat(keyword, "=", expression));
}

bool RoutineCall::send(const std::string& key, const std::string& option) {
  if (!arguments_.has(option)) return false;
  send_to_operand(key, arguments_.text(option));
  return true;
}

void RoutineCall::send_to_operand(const std::string& key, const std::string& operand) {
  send_to((*request_.mutable_workflow()->mutable_outputs())[key], operand);
}

void RoutineCall::keep_record(const std::string& parts) {
  if (arguments_.has("--output") && !is_kept(arguments_.text("--output"))) {
    throw bad_input("the result of ", routine_,
                    " has several parts: keep them together with -o @NAME, or write them with ", parts);
  }
  send(result_, "--output");
}

void RoutineCall::print(const std::string& key) {
  (*request_.mutable_workflow()->mutable_outputs())[key].set_reply(true);
}

void RoutineCall::print_number(const std::string& field) {
  then(absl::StrCat(field, " = ", result_, ".", field));
  printed_numbers_.push_back(field);
}

Report RoutineCall::run(Session* session) {
  v1::Workflow& workflow = *request_.mutable_workflow();
  workflow.set_name(routine_);
  if (!named_by_user_) (*workflow.mutable_params())[kFunctionsParameter] = "builtin";
  workflow.add_steps()->set_call(
      absl::StrCat(result_, result_.empty() ? "" : " = ", routine_, "(", absl::StrJoin(passed_, ", "), ")"));
  for (const std::string& step : later_steps_) workflow.add_steps()->set_call(step);

  StagedWorkflow staged(request_);
  staged.load_inputs_first();
  if (preserve_inputs_) staged.preserve_inputs();
  v1::Job job;
  try {
    job = session != nullptr ? staged.run(*session) : run_for_command(staged, arguments_);
  } catch (Failure& failure) {
    // The workflow's name is no place that the user wrote.
    if (failure.message.starts_with(routine_ + ": ")) failure.message.erase(0, routine_.size() + 2);
    throw;
  }
  Report report = describe_job(job);
  // What the command is there to compute stands at the top of its JSON too.
  for (const auto& [name, scalar] : sorted(job.scalars())) {
    if (name == result_ || name == routine_ || std::ranges::count(printed_numbers_, name) > 0)
      report.json.set(name, scalar_json(scalar));
  }
  for (const auto& [name, array] : sorted(job.results())) {
    report.json.set(name.substr(name.rfind('.') + 1), elements_json(array));
  }
  return report;
}

}  // namespace tileyard
