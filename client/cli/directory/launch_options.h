// The options of `up`, checked and turned into the command lines of the daemon and the agents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/syntax/command.h"

namespace tileyard {

struct LaunchOptions {
  // What becomes of the work that an earlier cluster has left in the directory. With `fresh` its arrays
  // are there and its jobs are paused, and `automatic` resumes it if there is any.
  enum class Start : std::uint8_t { fresh, resume, automatic, discard };

  // For a command's list, under this heading of its help.
  static Options options(const std::string& heading);
  // --resume, --auto-resume and --discard.
  static Options start_options(const std::string& heading);
  // Those that go to each agent.
  static Options agent_options();
  // Those of `options` that the user gave.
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
  Start start = Start::fresh;
  bool journalled = true;
  // All that was given but for `start`, as "--name" or "--name=value", to start the same cluster from another
  // directory.
  std::vector<std::string> words;
};

}  // namespace tileyard
