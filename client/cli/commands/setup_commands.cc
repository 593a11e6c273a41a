// doctor and completion.
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "client/cli/commands/groups.h"
#include "client/cli/processes/process.h"
#include "client/cli/processes/program_output.h"
#include "client/cli/terminal/failure.h"

namespace tileyard {
namespace {

// An option's value, and any word that is not an option, completes as a file.
constexpr const char* kCompletion = R"(# Completion of tileyard for bash, and for zsh after bashcompinit.
_tileyard() {
  local word=${COMP_WORDS[COMP_CWORD]} command= choices= i
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
    --) return ;;
    --cluster) ((i++)) ;;
    -* | help) ;;
    *) command=${command:-${COMP_WORDS[i]}} ;;
    esac
  done
  [[ ${COMP_WORDS[COMP_CWORD - 1]} != --cluster && (-z $command || $word == -*) ]] || return 0
  case $command in
  '') choices='@COMMANDS@--version' ;;
@CASES@  esac
  COMPREPLY=($(compgen -W "$choices --cluster --json --help" -- "$word"))
}
complete -o default -F _tileyard tileyard
)";

Report completion(const std::vector<CommandGroup>& groups) {
  std::string commands;
  std::string cases;
  for (const CommandGroup& group : groups) {
    for (const Command& command : group.commands) {
      std::string names;
      for (const Option& option : command.options) {
        if (option.names.starts_with('-') && option.names != "--")
          absl::StrAppend(&names, absl::StrReplaceAll(option.names, {{",", " "}}), " ");
      }
      absl::StrAppend(&commands, command.name, " ");
      absl::StrAppend(&cases, "  ", command.name, ") choices='", names, "' ;;\n");
    }
  }
  const std::string script = absl::StrReplaceAll(kCompletion, {{"@COMMANDS@", commands}, {"@CASES@", cases}});
  return {{{"script", script}}, script};
}

Report doctor(const Arguments& arguments) {
  std::vector<std::string> words = {sibling_program("tileyard-agent"), "--doctor"};
  for (const char* name : {"--provider", "--interface", "--libfabric", "--memory"}) {
    if (arguments.has(name)) words.insert(words.end(), {name, arguments.text(name)});
  }
  const ProgramOutput answer = output_of(words);
  if (answer.exit != 0) throw Failure(Exit::job_failed, "failed", "the agent cannot run: " + answer.errors);
  Report report;
  std::vector<Json> checks;
  for (const std::string_view line : absl::StrSplit(answer.text, '\n')) {
    std::vector<std::string> fields = absl::StrSplit(line, '\t');
    fields.resize(4);
    const std::string& status = fields[1];
    const std::string& remedy = fields[3];
    checks.push_back(
        JsonObject{{"name", fields[0]}, {"status", status}, {"finding", fields[2]}, {"remedy", remedy}});
    absl::StrAppendFormat(&report.text, "%-8s %-14s %s\n", status,
                          absl::StrReplaceAll(fields[0], {{"_", " "}}), fields[2]);
    if (!remedy.empty()) absl::StrAppendFormat(&report.text, "%24s%s\n", "", remedy);
    if (status == "failed") report.exit = static_cast<int>(Exit::job_failed);
  }
  report.json.set("checks", checks);
  return report;
}

}  // namespace

CommandGroup setup_commands(const std::vector<CommandGroup>& all) {
  return {
      "Setup",
      {{"doctor",
        "Check this host's network, memory, cores and BLAS, and say what to mend.",
        {{"--provider", "P", "Check this libfabric provider."},
         {"--interface", "IF", "Check this network interface."},
         {"--libfabric", "LIB.so", "Check a site's libfabric, in place of the package's."},
         {"--memory", "SIZE", "Check that an agent may lock this much. Default: its share of this host's."}},
        {"doctor", "doctor --provider verbs --json"},
        doctor},
       {"completion",
        "Print the script that completes commands and options in bash.",
        {},
        {"completion > ~/.local/share/bash-completion/completions/tileyard"},
        [&all](const Arguments&) { return completion(all); }}}};
}

}  // namespace tileyard
