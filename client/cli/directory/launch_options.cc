#include "client/cli/directory/launch_options.h"

#include <filesystem>

#include "client/cli/directory/cluster_location.h"
#include "client/cli/terminal/failure.h"
#include "core/byte_count.h"
#include "core/disk/journal_name.h"

namespace tileyard {
namespace {

constexpr std::int64_t kMostAgents = 65536;
constexpr std::int64_t kMostCores = 4096;

struct Setting {
  enum class Kind : std::uint8_t { text, seconds, interval, bytes, budget, file, directory, path };
  enum class For : std::uint8_t { launcher, daemon, agents, both };

  Option option;
  For whom;
  Kind kind = Kind::text;
};

std::vector<Setting> settings() {
  using enum Setting::Kind;
  using enum Setting::For;
  return {
      {{"--agents", "N", "How many agents. Default: 1, or under Slurm one on each node."}, launcher},
      {{"--agent-per-numa", "", "Under Slurm, an agent for each NUMA domain."}, launcher},
      {{"--launcher", "L", "What starts the agents: local, slurm, or none if you do."}, launcher},
      {{"--cores", "C", "Cores for each agent. Default: its share of this machine's."}, agents},
      {{"--memory", "SIZE", "Memory for each agent, such as 8G. Default: its share."}, agents, bytes},
      {{"--scratch", "DIR", "Where each agent pages tiles that do not fit. Default: a local disk."},
       agents,
       path},
      {{"--disk", "SIZE", "Room there for each agent, or 0. Default: its share of half of what is free."},
       agents,
       budget},
      {{"--provider", "P", "The libfabric provider, such as tcp or verbs. Default: the fastest."}, both},
      {{"--interface", "IF", "The network interface or RDMA device between agents. Default: the fastest."},
       agents},
      {{"--libfabric", "LIB.so", "A site's libfabric.so.1, in place of the package's."}, agents, file},
      {{"--no-shared-memory", "", "Go through libfabric even between agents on one host."}, agents},
      {{"--strict-registration", "", "Make tcp behave as RDMA hardware does, for testing."}, agents},
      {{"--plugin", "LIB.so", "Load kernels and routines. May be repeated.", Option::repeated}, agents, file},
      {{"--data-root", "DIR", "Let agents use .npy files under DIR. May be repeated.", Option::repeated},
       daemon,
       directory},
      {{"--listen", "HOST:PORT",
        "Where the daemon listens. Default: a free port on loopback, or under Slurm on all."},
       daemon},
      {{"--token-file", "FILE", "Use this token in place of a random one."}, daemon, file},
      {{"--tls-cert", "FILE", "The daemon's certificate, in PEM."}, daemon, file},
      {{"--tls-key", "FILE", "Its private key, in PEM."}, daemon, file},
      {{"--metrics-listen", "HOST:PORT", "Serve Prometheus metrics there."}, daemon},
      {{"--patience", "SECONDS", "The silence after which an agent is lost. Default: 10."}, daemon, seconds},
      {{"--startup-timeout", "SECONDS", "How long to wait for all agents. Default: 60."}, daemon, seconds},
      {{"--idle-timeout", "SECONDS", "Stop after this long without work."}, daemon, seconds},
      {{"--no-journal", "", "Keep no journal, copies of uploads or checkpoints."}, daemon},
      {{"--checkpoint-every", "SECONDS", "The time between checkpoints, or 0 for none. Default: 600."},
       daemon,
       interval},
      {{"--checkpoint-dir", "DIR",
        "Where checkpoints and kept arrays go. Default: where they are, or the cluster directory."},
       daemon,
       path},
      {{"--spool-budget", "SIZE", "Disk for uploads and streamed tasks, or 0 to keep none. Default: 4G."},
       daemon,
       budget},
  };
}

std::string checked(const Setting& setting, const std::string& value, const Arguments& arguments) {
  const std::string& name = setting.option.names;
  std::error_code error;
  switch (setting.kind) {
    case Setting::Kind::seconds:
      if (arguments.number(name) == 0) throw bad_input(name, " must be more than 0");
      break;
    case Setting::Kind::interval:
      arguments.number(name);
      break;
    case Setting::Kind::budget:
      if (!parse_bytes(value)) throw bad_input(name, " must be a size such as 8G, or 0, not '", value, "'");
      return absl::StrCat(*parse_bytes(value));
    case Setting::Kind::path:
      return std::filesystem::absolute(value);
    case Setting::Kind::bytes:
      if (parse_bytes(value).value_or(0) == 0)
        throw bad_input(name, " must be a size such as 8G, not '", value, "'");
      break;
    case Setting::Kind::file:
      if (!std::filesystem::is_regular_file(value, error))
        throw bad_input(name, " ", value, " is not a file");
      return std::filesystem::absolute(value);
    case Setting::Kind::directory:
      if (!std::filesystem::is_directory(value, error))
        throw bad_input(name, " ", value, " is not a directory");
      return std::filesystem::canonical(value);
    case Setting::Kind::text:
      break;
  }
  return value;
}

LaunchOptions::Start start_of(const Arguments& arguments) {
  using enum LaunchOptions::Start;
  if (!arguments.has("--resume"))
    return arguments.has("--discard") ? discard : arguments.has("--auto-resume") ? automatic : fresh;
  for (const char* other : {"--discard", "--no-journal"}) {
    if (arguments.has(other)) throw bad_input("--resume does not go with ", other);
  }
  const ClusterLocation location{arguments.text("--resume")};
  if (!location.has(kJournalFile)) {
    throw bad_input("there is nothing to resume in ", location.directory,
                    ": it has no journal, as after 'tileyard down --discard'");
  }
  return resume;
}

}  // namespace

Options LaunchOptions::start_options(const std::string& heading) {
  return {{"--resume", "DIR", "Restore the arrays and go on with the jobs of that cluster directory.",
           Option::optional, heading},
          {"--auto-resume", "", "Resume if the cluster directory holds work, and otherwise start afresh.",
           Option::optional, heading},
          {"--discard", "", "Delete the work that the cluster directory holds.", Option::optional, heading}};
}

Options LaunchOptions::agent_options() {
  Options all;
  for (const Setting& setting : settings()) {
    if (setting.whom == Setting::For::agents || setting.whom == Setting::For::both)
      all.push_back(setting.option);
  }
  return all;
}

Options LaunchOptions::options(const std::string& heading) {
  Options all;
  for (Setting& setting : settings()) {
    setting.option.heading = heading;
    all.push_back(setting.option);
  }
  return all;
}

std::vector<std::string> LaunchOptions::given(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const Setting& setting : settings()) {
    if (arguments.has(setting.option.names)) names.push_back(setting.option.names);
  }
  return names;
}

LaunchOptions LaunchOptions::read(const Arguments& arguments) {
  LaunchOptions launch{arguments.integer("--agents", 1, kMostAgents),
                       arguments.integer("--cores", 1, kMostCores)};
  launch.launcher = arguments.choice("--launcher", {"local", "slurm", "none"});
  launch.agent_per_numa = arguments.has("--agent-per-numa");
  launch.start = start_of(arguments);
  launch.journalled = !arguments.has("--no-journal");
  if (launch.agent_per_numa && launch.agents) throw bad_input("give either --agents or --agent-per-numa");
  if (arguments.has("--tls-cert") != arguments.has("--tls-key")) {
    throw bad_input("--tls-cert and --tls-key go together");
  }
  for (const Setting& setting : settings()) {
    const std::string& name = setting.option.names;
    for (const std::string& raw : arguments.all(name)) {
      const std::string value = checked(setting, raw, arguments);
      const auto pass_to = [&](std::vector<std::string>& words) {
        words.push_back(name);
        if (!setting.option.value.empty()) words.push_back(value);
      };
      if (setting.whom == Setting::For::daemon || setting.whom == Setting::For::both)
        pass_to(launch.daemon_words);
      if (setting.whom == Setting::For::agents || setting.whom == Setting::For::both)
        pass_to(launch.agent_words);
      launch.words.push_back(setting.option.value.empty() ? name : absl::StrCat(name, "=", value));
      if (name == "--plugin") launch.plugins.push_back(value);
    }
  }
  return launch;
}

}  // namespace tileyard
