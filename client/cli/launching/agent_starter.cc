#include "client/cli/launching/agent_starter.h"

#include "client/cli/terminal/failure.h"

namespace tileyard {
namespace {

class OutsideAgents : public AgentStarter {
 public:
  explicit OutsideAgents(std::int64_t count) : count_(count) {}

  std::int64_t count() const override { return count_; }
  Reach reach() const override { return Reach::none; }
  void start(const Site& /*site*/, std::vector<Process>& /*processes*/) override {}

 private:
  std::int64_t count_;
};

}  // namespace

std::unique_ptr<AgentStarter> choose_agents(const LaunchOptions& options, Use use) {
  if (uses_slurm(options, use)) return slurm_agents(options);
  if (options.agent_per_numa) throw bad_input("--agent-per-numa needs Slurm; here, give --agents");
  if (options.launcher != "none") return local_agents(options);
  if (use != Use::service) throw bad_input("--launcher none is only for 'tileyard up'");
  return std::make_unique<OutsideAgents>(options.agents.value_or(1));
}

}  // namespace tileyard
