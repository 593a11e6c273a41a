#include "client/cli/routines/result_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "client/cli/routines/parameter_options.h"
#include "client/cli/terminal/failure.h"

namespace tileyard {
namespace {

using Part = RoutineCommand::Part;

bool is_one_output(Signature::Result result) {
  return result == Signature::Result::array || result == Signature::Result::any;
}

bool is_number(const Part& part) { return part.kind == Part::Kind::number; }

bool has_only_numbers(const RoutineCommand& command) {
  return !command.parts.empty() && std::ranges::all_of(command.parts, is_number);
}

std::string part_option(const RoutineCommand& command, const Part& part) {
  return part.field == command.output_part ? "--output" : "--" + dashed(absl::AsciiStrToLower(part.field));
}

// Such as "--q FILE and --r FILE": the words have `after` behind each, and `conjunction` before the last.
std::string listed(std::vector<std::string> words, const std::string& after, const std::string& conjunction) {
  std::string last = words.back() + after;
  words.pop_back();
  if (words.empty()) return last;
  return absl::StrCat(absl::StrJoin(words, after + ", "), after, " ", conjunction, " ", last);
}

void direct_record(RoutineCall& call, const RoutineCommand& command) {
  const auto key_for = [&](const Part& part) {
    return part.made_by.empty() ? absl::StrCat(command.result, ".", part.field) : std::string(part.field);
  };
  std::vector<std::string> options;
  for (const Part& part : command.parts) {
    if (is_number(part)) {
      call.print_number(std::string(part.field));
      continue;
    }
    const std::string& option = options.emplace_back(part_option(command, part));
    const bool sent = call.send(key_for(part), option);
    if (sent && !part.made_by.empty())
      call.then(absl::StrCat(part.field, " = ", part.made_by, "(", command.result, ")"));
  }
  if (command.output_part.empty())
    call.keep_record(options.empty() ? "-o FILE alone" : listed(options, " FILE", "and"));

  const bool directed = call.has_outputs();
  for (const Part& part : command.parts) {
    if (part.kind == Part::Kind::printed_array ||
        (part.kind == Part::Kind::array_printed_by_default && !directed)) {
      call.print(key_for(part));
    }
  }
  if (call.has_outputs() || std::ranges::any_of(command.parts, is_number)) return;
  options.insert(options.begin(), "-o @NAME");
  throw bad_input(command.routine, " needs somewhere to put its result: give ", listed(options, "", "or"));
}

}  // namespace

Options result_options(const RoutineCommand& command, Signature::Result result) {
  if (is_one_output(result))
    return {{"-o,--output", std::string(command.result), "The result: a file, or @name.", Option::required}};
  if (result != Signature::Result::record || has_only_numbers(command)) return {};
  Options options;
  if (command.output_part.empty())
    options.push_back({"-o,--output", "@NAME", "Keep all parts of the result in the cluster."});
  for (const Part& part : command.parts) {
    if (is_number(part)) continue;
    options.push_back({(part.field == command.output_part ? "-o," : "") + part_option(command, part), "FILE",
                       absl::StrCat(part.help, " A file, or @name.")});
  }
  return options;
}

void direct_outputs(RoutineCall& call, const RoutineCommand& command, Signature::Result result) {
  if (is_one_output(result)) call.send(std::string(command.result), "--output");
  if (result == Signature::Result::record) direct_record(call, command);
}

}  // namespace tileyard
