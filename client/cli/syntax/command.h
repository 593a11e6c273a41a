// A command of the program, as data. To add one, add an entry to a group; to add a group, list it in main.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/syntax/arguments.h"
#include "client/cli/terminal/console.h"

namespace tileyard {

struct Option {
  enum Count : std::uint8_t { optional, required, repeated };

  // "-o,--output"; or with no dash a positional argument, such as "FILE"; or "--" for all words after that.
  std::string names;
  // What the help calls an option's value. An option without one is a flag.
  std::string value;
  std::string help;
  Count count = optional;
  // The heading that the help puts it under, if not the usual one.
  std::string heading;
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Every command also takes --cluster, --json and --help.
struct Command {
  std::string name;
  std::string summary;
  Options options;
  // Each without the program's name.
  std::vector<std::string> examples;
  // Throws a Failure if it cannot do its work.
  std::function<Report(const Arguments&)> run;
};

struct CommandGroup {
  std::string title;
  std::vector<Command> commands;
};

}  // namespace tileyard
