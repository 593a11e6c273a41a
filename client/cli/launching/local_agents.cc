#include <absl/strings/str_cat.h>
#include <sched.h>

#include <csignal>
#include <set>
#include <thread>

#include "client/cli/launching/agent_starter.h"
#include "core/cluster_directory.h"

namespace tileyard {
namespace {

// Those in the affinity mask, with the hyperthreads of one counted once.
std::int64_t physical_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return std::thread::hardware_concurrency();
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    const std::string siblings =
        absl::StrCat("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list");
    cores.insert(read_trimmed_file(siblings).value_or(absl::StrCat(cpu)));
  }
  return std::ssize(cores);
}

class LocalAgents : public AgentStarter {
 public:
  LocalAgents(const LaunchOptions& options, std::int64_t present, std::string group)
      : count_(options.agents.value_or(1)),
        present_(present),
        group_(std::move(group)),
        program_(sibling_program("tileyard-agent")),
        words_(options.agent_words) {
    const std::int64_t wanted = (present_ + count_) * options.cores.value_or(1);
    if (const std::int64_t cores = physical_cores(); wanted > cores) {
      warn(absl::StrCat(counted(present_ + count_, "agent"), " with ", counted(wanted, "worker"),
                        " in all must share ", counted(cores, "core"), ", which is slower"));
    }
  }

  std::int64_t count() const override { return count_; }

  void start(const Site& site, std::vector<Process>& processes) override {
    for (std::int64_t i = 0; i < count_; ++i) {
      const std::string rank = absl::StrCat(i);
      // Only SIGKILL ends an agent that is frozen. All that it holds goes with it.
      ProcessSpec spec{.words = {program_, "--cluster", site.directory, "--slot", absl::StrCat(present_ + i),
                                 "--slots", absl::StrCat(present_ + count_)},
                       .environment = {"OPENBLAS_NUM_THREADS=1"},
                       .orphan_signal = site.tied ? SIGKILL : 0};
      spec.words.insert(spec.words.end(), words_.begin(), words_.end());
      if (group_.empty()) spec.words.insert(spec.words.end(), {"--rank", rank});
      processes.push_back(Process::start_logged(
          spec, absl::StrCat(site.directory, "/agent-", group_, group_.empty() ? "" : "-", rank, ".log")));
    }
  }

 private:
  std::int64_t count_;
  std::int64_t present_;
  // Empty for a cluster's first agents.
  std::string group_;
  std::string program_;
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<AgentStarter> local_agents(const LaunchOptions& options) {
  return std::make_unique<LocalAgents>(options, 0, "");
}

std::unique_ptr<AgentStarter> joining_agents(const LaunchOptions& options, std::int64_t present,
                                             const std::string& group) {
  return std::make_unique<LocalAgents>(options, present, group);
}

}  // namespace tileyard
