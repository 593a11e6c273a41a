// The command line of tileyard-agent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/simulation/conditions.h"

namespace tileyard {

struct AgentOptions {
  std::string cluster;
  std::string address;
  std::optional<std::int32_t> rank;
  int cores = 0;            // 0 for an even share
  std::int64_t memory = 0;  // likewise
  std::string scratch;
  std::optional<std::int64_t> disk;
  int slot = 0;
  int slots = 1;
  std::string provider;
  std::string interface;
  std::string libfabric;
  bool no_shared_memory = false;
  bool strict_registration = false;
  std::vector<std::string> plugins;
  std::vector<std::string> plugin_files;  // what is loaded for each of them
  bool survey = false;
  bool predict = false;
  Conditions conditions;  // but for the agents, the cores, the memory and the disk
  bool describe = false;
  bool doctor = false;
};

// Exits for --help, --version and bad usage.
AgentOptions parse_agent_options(int argc, char** argv);

}  // namespace tileyard
