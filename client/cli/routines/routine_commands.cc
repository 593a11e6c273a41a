#include "client/cli/routines/routine_commands.h"

#include <algorithm>

#include "client/cli/jobs/sparse_input.h"
#include "client/cli/routines/call_command.h"
#include "client/cli/routines/map_reduce_command.h"
#include "client/cli/routines/parameter_options.h"
#include "client/cli/routines/result_options.h"
#include "client/cli/signatures/signatures.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"

namespace tileyard {
namespace {

using Sparse = RoutineCommand::Sparse;

bool assumes_positive(const Arguments& arguments) { return arguments.text("--assume") == "pos"; }

std::string variant_flag(const RoutineCommand& command) { return absl::StrCat("--", command.variant.flag); }

// Says which of the operands' files stay sparse, and how a dense first operand is distributed.
void choose_layouts(const std::vector<v1::ArraySource*>& operands, const RoutineCommand& command,
                    const Signature& called, const Arguments& arguments) {
  if (operands.empty()) return;
  v1::ArraySource& first = *operands.front();
  bool sparse = false;
  if (command.sparse == Sparse::factored) {
    const bool by_size = assumes_positive(arguments) && !arguments.has("--refine");
    sparse = choose_sparse(first, arguments, by_size, "sparse Cholesky");
    if (sparse && called.parameters.front().kind == Parameter::Kind::array) {
      throw bad_input("a sparse factor is that of a reordered matrix: keep it with ", variant_flag(command),
                      " -o @NAME");
    }
  } else if (command.sparse == Sparse::multiplied) {
    sparse = choose_sparse(first, arguments, true, "a sparse product");
    // A kept first operand may be sparse itself.
    if (!sparse && !arguments.has("--sparse"))
      choose_sparse(*operands.back(), arguments, first.use().empty(), "a sparse product");
  } else if (command.sparse == Sparse::iterated) {
    sparse = choose_sparse(first, arguments, true, "sparse products");
    if (operands.size() > 1 && (sparse || !first.use().empty()))
      choose_sparse(*operands.back(), arguments, true, "sparse products");
  }
}

std::string remedy_if_not_positive(const RoutineCommand& command, const Arguments& arguments) {
  if (!assumes_positive(arguments)) return std::string(command.if_not_positive);
  return absl::StrCat("Leave out ", arguments.has("--sparse") ? "--sparse and " : "",
                      "--assume pos to use LU.");
}

// Runs a call that may have been told that its matrix is positive definite, and says what to do if it is not.
Report run_assuming(RoutineCall& call, const std::string& remedy) {
  try {
    return call.run();
  } catch (Failure& failure) {
    if (failure.reason == "not_positive_definite" || failure.not_symmetric) failure.remedy = remedy;
    throw;
  }
}

Report run_routine(const RegisteredCommand& registered, const Signature& signature,
                   const Arguments& arguments) {
  const RoutineCommand& command = registered.command;
  const bool varied = !command.variant.flag.empty() && arguments.has(variant_flag(command));
  const Signature called = varied ? must(Signature::parse(registered.variant_signature, true)) : signature;
  // A number is reported under the routine's own name.
  RoutineCall call(arguments, called.name,
                   called.result == Signature::Result::number ? called.name : std::string(command.result));
  choose_layouts(pass_parameters(call, command, signature, arguments), command, called, arguments);
  direct_outputs(call, command, called.result);
  return run_assuming(call, remedy_if_not_positive(command, arguments));
}

Command command_for(const RegisteredCommand& registered) {
  const RoutineCommand& command = registered.command;
  const Signature signature = must(Signature::parse(registered.signature, true));
  Options options = parameter_options(command, signature);
  const auto arguments_end =
      std::ranges::find_if(options, [](const Option& option) { return option.names.starts_with('-'); });
  const Options outputs = result_options(command, signature.result);
  options.insert(arguments_end, outputs.begin(), outputs.end());
  if (!command.variant.flag.empty())
    options.push_back({variant_flag(command), "", std::string(command.variant.help)});
  if (command.sparse != Sparse::refused) options = options + sparsity_options();
  if (signature.find("tile") < 0) options.push_back(tile_option());

  Command made{dashed(command.routine), std::string(registered.summary), options + RoutineCall::options()};
  for (const std::string_view example : command.examples)
    made.examples.push_back(absl::StrCat(made.name, " ", example));
  made.run = [&registered, signature](const Arguments& arguments) {
    return run_routine(registered, signature, arguments);
  };
  return made;
}

CommandGroup group_of(std::string title, RoutineCommand::Topic topic, Command last) {
  CommandGroup group{std::move(title)};
  for (const RegisteredCommand& registered : registered_commands()) {
    if (registered.command.topic == topic) group.commands.push_back(command_for(registered));
  }
  group.commands.push_back(std::move(last));
  return group;
}

}  // namespace

CommandGroup linear_algebra_commands() {
  return group_of("Linear algebra", RoutineCommand::Topic::linear_algebra, call_command());
}

CommandGroup transform_commands() {
  return group_of("Sorting, counting and transforms", RoutineCommand::Topic::arrays, map_reduce_command());
}

}  // namespace tileyard
