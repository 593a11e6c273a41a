// The options of `up`, checked and turned into the command lines of the daemon and the agents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace tileyard {

struct LaunchOptions {
  // For a command's list, under this heading of its help.
  static Options options(const std::string& heading);
  // Those of them that the user gave.
  static std::vector<std::string> given(const Arguments& arguments);

  // Throws a Failure on a bad value or a missing file. Paths become absolute.
  static LaunchOptions read(const Arguments& arguments);

  std::optional<std::int64_t> agents;
  // For each agent.
  std::optional<std::int64_t> cores;
  std::vector<std::string> plugins;
  // All that the user asked of each program, but for --cluster and --agents.
  std::vector<std::string> daemon_words;
  std::vector<std::string> agent_words;
  // Empty for the default.
  std::string launcher;
  bool agent_per_numa = false;
  // All that was given, as "--name" or "--name=value", to start the same cluster from another directory.
  std::vector<std::string> words;
};

}  // namespace tileyard
