#include "client/cli/syntax/command_line.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "client/cli/terminal/failure.h"
#include "core/signature/suggestion.h"

namespace tileyard {
namespace {

constexpr const char* kRest = "--";

Options common_options() {
  return {
      {"--cluster", "DIR", "The cluster's directory. Default: $TILEYARD_CLUSTER, then ~/.tileyard/default."},
      {"--json", "", "Print one JSON object on stdout, and nothing else."}};
}

Report help_report(const std::string& text) { return {{{"help", text}}, text}; }

Report overview(const std::vector<CommandGroup>& groups) {
  std::string text =
      "Tiled linear algebra in the memory of many nodes.\n\n"
      "Usage: tileyard COMMAND [ARGUMENTS] [--cluster DIR] [--json]\n"
      "       tileyard COMMAND --help\n"
      "       tileyard --version\n";
  for (const CommandGroup& group : groups) {
    absl::StrAppend(&text, "\n", group.title, ":\n");
    for (const Command& command : group.commands) {
      absl::StrAppendFormat(&text, "  %-10s %s\n", command.name, command.summary);
    }
  }
  return help_report(
      text +
      "\nAn operand, and -o, is a file (.npy, .mtx, .mtx.gz, .csv, FILE.h5:/name) or @name, an array that\n"
      "the cluster keeps. An operand may also be FILE.npz:/name, or MATLAB's FILE.mat:/name. With no\n"
      "cluster running, a computing command starts a private one.\n\n"
      "Examples:\n"
      "  tileyard solve A.mtx b.npy -o x.npy\n"
      "  tileyard up --agents 2\n"
      "  tileyard gen spd 8192 -o @K\n"
      "  tileyard cholesky @K -o L.npy\n"
      "  tileyard down\n\n"
      "Exit codes: 0 done, 1 the job failed, 2 bad usage or input, 3 the cluster is unreachable or lost.\n");
}

std::string usage_of(const Command& command) {
  std::string usage = "tileyard " + command.name;
  std::string rest;
  for (const Option& option : command.options) {
    const std::string first_name = option.names.substr(0, option.names.find(','));
    if (option.names == kRest) {
      rest = option.count == Option::required ? " -- " + option.value : " [-- " + option.value + "]";
    } else if (option.count == Option::required) {
      absl::StrAppend(&usage, " ", first_name, option.value.empty() ? "" : " ", option.value);
    } else if (!option.names.starts_with('-')) {
      absl::StrAppend(&usage, " [", option.names, option.count == Option::repeated ? "...]" : "]");
    }
  }
  return usage + " [OPTIONS]" + rest;
}

std::string help_of(const Command& command, const Options& options) {
  std::vector<std::pair<std::string, std::string>> sections = {{"Arguments", ""}, {"Options", ""}};
  for (const Option& option : options) {
    std::string heading = option.names.starts_with('-') ? "Options" : "Arguments";
    if (!option.heading.empty()) heading = option.heading;
    auto section = std::ranges::find(sections, heading, &std::pair<std::string, std::string>::first);
    if (section == sections.end()) section = sections.insert(section, {heading, ""});
    absl::StrAppendFormat(&section->second, "  %-27s %s\n", option.names + " " + option.value, option.help);
  }
  std::string text = absl::StrCat(command.summary, "\n\nUsage: ", usage_of(command), "\n");
  for (const auto& [heading, lines] : sections) {
    if (!lines.empty()) absl::StrAppend(&text, "\n", heading, ":\n", lines);
  }
  text += "\nExamples:\n";
  for (const std::string& example : command.examples) absl::StrAppend(&text, "  tileyard ", example, "\n");
  return text;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  const bool positional = !option.names.starts_with('-');
  if (!positional && option.value.empty()) return app.add_flag(option.names)->disable_flag_override();
  CLI::Option* declared = app.add_option(option.names)->required(option.count == Option::required);
  if (option.count != Option::repeated) return declared;
  if (positional) declared->expected(0, -1)->allow_extra_args();
  return declared->take_all();
}

Failure bad_usage(const Command& command, const std::string& message) {
  Failure failure = bad_input(message);
  failure.remedy = "Usage: " + usage_of(command);
  return failure;
}

Failure unexpected(const Command& command, const Options& options, const std::string& word) {
  if (!word.starts_with("--")) return bad_usage(command, "the argument '" + word + "' was not expected");
  std::vector<std::string> known;
  for (const Option& option : options) known.push_back(option.names.substr(option.names.find(',') + 1));
  std::erase_if(known, [](const std::string& name) { return !name.starts_with("--") || name == kRest; });
  const std::string name = word.substr(0, word.find('='));
  return bad_input("'", command.name, "' has no option ", name, suggestion(name, known));
}

Report execute(const Command& command, std::vector<std::string> words) {
  const Options options = command.options + common_options();
  const auto dashes = std::ranges::find(words, kRest);
  if (std::any_of(words.begin(), dashes, [](const auto& word) { return word == "--help" || word == "-h"; })) {
    return help_report(help_of(command, options));
  }
  Arguments arguments;
  if (const auto rest = std::ranges::find(options, kRest, &Option::names); rest != options.end()) {
    const auto first = dashes == words.end() ? dashes : std::next(dashes);
    for (auto word = first; word != words.end(); ++word) arguments.add(kRest, *word);
    words.erase(dashes, words.end());
    if (rest->count == Option::required && !arguments.has(kRest)) {
      throw bad_usage(command, rest->value + " is required after --");
    }
  }

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::pair<std::string, const CLI::Option*>> declared;
  for (const Option& option : options) {
    if (option.names == kRest) continue;
    declared.emplace_back(option.names.substr(option.names.find(',') + 1), declare(app, option));
  }
  std::ranges::reverse(words);  // as CLI11 wants them
  std::string complaint;
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
  }
  for (const std::string& word : app.remaining()) {
    if (word != kRest) throw unexpected(command, options, word);
  }
  if (!complaint.empty()) throw bad_usage(command, complaint);
  for (const auto& [name, option] : declared) {
    for (const std::string& value : option->results()) {
      if (value.empty()) throw bad_usage(command, name + " is empty");
      arguments.add(name, value);
    }
  }
  return command.run(arguments);
}

}  // namespace

Report run_command_line(const std::vector<CommandGroup>& groups, Report (*version)(),
                        std::vector<std::string> words) {
  // The common options may also come before the command.
  std::size_t at = 0;
  while (at < words.size() && (words[at] == "--json" || words[at].starts_with("--cluster"))) {
    at += words[at] == "--cluster" ? 2 : 1;
  }
  if (at >= words.size()) throw bad_input("a command is required; 'tileyard --help' lists them");
  if (words[at] == "--version") return version();
  if (words[at] == "help" || words[at] == "--help" || words[at] == "-h") {
    if (at + 1 == words.size() || words[at + 1].starts_with('-')) return overview(groups);
    words[at] = std::exchange(words[at + 1], "--help");
  }
  const std::string name = words[at];
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(at));
  std::vector<std::string> known;
  for (const CommandGroup& group : groups) {
    for (const Command& command : group.commands) {
      if (command.name == name) return execute(command, std::move(words));
      known.push_back(command.name);
    }
  }
  Failure failure = bad_input("'", name, "' is not a command", suggestion(name, known));
  failure.remedy = "'tileyard --help' lists them.";
  throw Failure(failure);
}

}  // namespace tileyard
