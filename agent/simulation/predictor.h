// Watches a job's survey, and then predicts its run.
#pragma once

#include "agent/simulation/call_time.h"
#include "agent/simulation/critical_path.h"
#include "agent/simulation/prediction.h"
#include "agent/simulation/recorded_flow.h"
#include "agent/survey/surveyor.h"

namespace tileyard {

struct PlannerLimits;

// What a thorough survey has found.
struct Surveyed : SurveyCounts {
  bool saves = false;  // to files
};

// For a job that does not fit the memory of those conditions, how it would page.
std::optional<PagingShares> paging_of(const SurveyCounts& counts, const Conditions& conditions);

// It belongs to the survey's thread.
class Predictor final : public FlowObserver {
 public:
  Predictor(const Registry& registry, const Conditions& conditions);

  // Once the survey has succeeded. `program` is the job's, and is run again to be timed.
  Prediction predict(const Surveyed& surveyed, SurveyableProgram program) const;

 private:
  void array_added(const FlowArray& array) override;
  void array_dropped(const FlowArray& array) override;
  void task(const BoundCall& bound, const Call& call, AgentId place, double flops) override;
  void zone(int number, const BoundCall& bound, double flops, Index count) override;
  void range(const RangeCall& range) override;
  void read(const Operand& tile, AgentId reader) override;
  void fence() override;
  void team_step() override;
  void moved(AgentId from, AgentId to, Index bytes) override;

  PlannerLimits limits_of(std::int32_t agent, const Surveyed& surveyed) const;
  void bound(const Surveyed& surveyed, double call_seconds, Prediction& prediction) const;
  void simulate(const Surveyed& surveyed, double call_seconds, Prediction& prediction) const;
  void add_caveats(const Surveyed& surveyed, Prediction& prediction) const;

  const Registry& registry_;
  const Conditions conditions_;
  KernelTimes times_;
  RecordedFlow flow_;
  CriticalPath path_;
  // By agent.
  std::vector<double> work_seconds_;
  std::vector<Traffic> traffic_;
  double replicated_seconds_ = 0;
  ZoneCosts zone_costs_;  // of the range that is coming
  Index looks_ = 0;       // at calls, by each agent
  Index tasks_ = 0;       // in ranges
  Index reads_ = 0;
  Index team_steps_ = 0;
};

}  // namespace tileyard
