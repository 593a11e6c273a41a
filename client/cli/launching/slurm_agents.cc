// Agents on the nodes of the Slurm allocation that this process is in.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <set>

#include "client/cli/launching/agent_starter.h"
#include "client/cli/processes/program_output.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "core/cluster_directory.h"
#include "core/slurm_environment.h"

namespace tileyard {
namespace {

using Words = std::vector<std::string>;

// srun runs this once on each node, with all of the job's cores there, and the node's agents divide them.
// Its arguments are the number of agents in all, the cluster directory, and an agent's command line. A
// warning signal without `B:` comes here and not to the launcher, so the quickest node asks for the
// checkpoint.
constexpr const char* kNodeScript = R"script(
all=$1 directory=$2; shift 2
trap '' USR1
if [ ! -r "$directory/token" ]; then
  echo "agent: on $SLURMD_NODENAME, $directory is not there; give --cluster a shared directory"; exit 1
fi
first=$((SLURM_PROCID * all / SLURM_NTASKS)); slots=$(((SLURM_PROCID + 1) * all / SLURM_NTASKS - first)); slot=0
while [ $slot -lt $slots ]; do
  log=$directory/agent-$((first + slot)).log; : >"$log"
  { "$@" --rank $((first + slot)) --slot $slot --slots $slots >>"$log" 2>&1 ||
      echo "agent: on $SLURMD_NODENAME (exit code $?), $(tail -n 1 "$log")"; } &
  slot=$((slot + 1))
done
turn=$directory/warned; rmdir "$turn" 2>/dev/null
trap 'mkdir "$turn" 2>/dev/null && { "${1%-agent}" checkpoint --cluster "$directory"; rmdir "$turn"; } &' USR1
until wait; do :; done)script";
constexpr std::string_view kComplaint = "agent: ";

// The job's options reach srun in these variables. From Slurm 23.11 on, a count of CPUs for each task would
// overrule --whole, and the others narrow a step too.
constexpr std::array kNarrowingVariables = {
    "SLURM_CPUS_PER_TASK",  "SRUN_CPUS_PER_TASK",  "SLURM_TRES_PER_TASK",     "SLURM_CPUS_PER_GPU",
    "SLURM_EXACT",          "SLURM_EXCLUSIVE",     "SLURM_NTASKS_PER_SOCKET", "SLURM_NTASKS_PER_CORE",
    "SLURM_NTASKS_PER_GPU", "SLURM_GPUS_PER_TASK", "SLURM_DISTRIBUTION",      "SLURM_MEM_BIND"};

// Everything is spelled out, since a site's defaults and the job's own options would otherwise apply: they
// could bind a node's task to one core, or end the step with its first failed node.
Words srun_on(std::int64_t nodes) {
  Words words = {"env"};
  for (const char* name : kNarrowingVariables) words.insert(words.end(), {"-u", name});
  words.insert(words.end(),
               {"SLURM_OOM_KILL_STEP=0", absl::StrCat(kWholeNodeVariable, "=1"), "srun",
                absl::StrCat("--nodes=", nodes), absl::StrCat("--ntasks=", nodes), "--ntasks-per-node=1",
                "--whole", "--overlap", "--cpu-bind=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0",
                "--mpi=none", "--export=ALL", "--input=none", "--job-name=tileyard-agents"});
  return words;
}

// Of a list such as "0-3,8".
std::set<int> cpus_in(std::string_view list) {
  std::set<int> cpus;
  for (const std::string_view range : absl::StrSplit(list, ',')) {
    const std::pair<std::string, std::string> ends = absl::StrSplit(range, '-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.first, &first)) continue;
    if (!absl::SimpleAtoi(ends.second, &last)) last = first;
    while (first <= last) cpus.insert(first++);
  }
  return cpus;
}

// Those in which the job has cores on its first node. This process may be on a login node.
std::int64_t numa_domains() {
  Words words = srun_on(1);
  words.insert(words.end(), {"/bin/sh", "-c",
                             "sed -n 's/^Cpus_allowed_list://p' /proc/self/status; "
                             "cat /sys/devices/system/node/node*/cpulist || true"});
  const ProgramOutput answer = output_of(words);
  if (answer.exit != 0) throw no_cluster("cannot count a node's NUMA domains: ", answer.errors);
  const Words lines = absl::StrSplit(answer.text, '\n');
  const std::set<int> allowed = cpus_in(lines.front());
  const auto used = std::count_if(lines.begin() + 1, lines.end(), [&](const std::string& domain) {
    return std::ranges::any_of(cpus_in(domain), [&](int cpu) { return allowed.contains(cpu); });
  });
  return std::max<std::int64_t>(used, 1);
}

class SlurmAgents : public AgentStarter {
 public:
  explicit SlurmAgents(const LaunchOptions& options)
      : nodes_(std::max<std::int64_t>(number_in_environment("SLURM_JOB_NUM_NODES"), 1)),
        count_(options.agents.value_or(options.agent_per_numa ? nodes_ * numa_domains() : nodes_)),
        program_(sibling_program("tileyard-agent")),
        words_(options.agent_words) {}

  std::int64_t count() const override { return count_; }
  Reach reach() const override { return Reach::allocation; }

  void start(const Site& site, std::vector<Process>& processes) override {
    // On SIGTERM, srun kills its tasks. SIGKILL would leave them.
    ProcessSpec spec{.words = srun_on(std::min(nodes_, count_)),
                     .environment = {"OPENBLAS_NUM_THREADS=1"},
                     .orphan_signal = site.tied ? SIGTERM : 0};
    spec.words.insert(spec.words.end(),
                      {"/bin/sh", "-c", kNodeScript, "sh", absl::StrCat(count_), site.directory, program_,
                       "--cluster", site.directory, "--address", site.address});
    spec.words.insert(spec.words.end(), words_.begin(), words_.end());
    log_ = site.directory + "/srun.log";
    processes.push_back(Process::start_logged(spec, log_));
  }

  std::string complaint(std::string_view verdict) const override {
    for (const std::string_view line : absl::StrSplit(read_trimmed_file(log_).value_or(""), '\n')) {
      if (line.starts_with(kComplaint) && (verdict.empty() || !absl::StrContains(line, verdict)))
        return std::string(line.substr(kComplaint.size()));
    }
    return "";
  }

 private:
  std::int64_t nodes_;
  std::int64_t count_;
  std::string program_;
  Words words_;
  std::string log_;
};

}  // namespace

// Each of the many tasks of a step would otherwise take all nodes. The shell of salloc is on no node of its
// job, so there even one command's cluster goes through Slurm.
bool uses_slurm(const LaunchOptions& options, Use use) {
  if (!options.launcher.empty()) return options.launcher == "slurm";
  const bool on_login_node = std::getenv("SLURMD_NODENAME") == nullptr;
  return (use != Use::one_command || on_login_node) && !current_slurm_job().empty() &&
         number_in_environment("SLURM_STEP_NUM_TASKS") <= 1;
}

std::unique_ptr<AgentStarter> slurm_agents(const LaunchOptions& options) {
  if (current_slurm_job().empty()) {
    throw bad_input("--launcher slurm needs an allocation; from a login node, use 'tileyard up --slurm'");
  }
  return std::make_unique<SlurmAgents>(options);
}

}  // namespace tileyard
