#include "agent/simulation/predictor.h"

#include <absl/strings/str_join.h>

#include <numeric>

#include "agent/simulation/simulated_agent.h"
#include "core/byte_count.h"
#include "core/check.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

constexpr Index kMostSimulatedCores = Index{1} << 20;
constexpr double kAssumedCallSeconds = 30e-9;
// Of all kernels' time. A guess for less than this needs no mention.
constexpr double kNotableShare = 0.05;

bool has_too_many_cores(const Conditions& conditions) {
  return Index{conditions.agents} * conditions.cores > kMostSimulatedCores;
}

}  // namespace

std::optional<PagingShares> paging_of(const SurveyCounts& counts, const Conditions& conditions) {
  if (conditions.memory == 0) return std::nullopt;
  for (std::int32_t agent = 0; agent < conditions.agents; ++agent) {
    if (counts.input_bytes[agent] + counts.array_bytes[agent] + counts.needs.copied_bytes > conditions.memory)
      return PagingShares(counts.needs, conditions.agents, conditions.memory);
  }
  return std::nullopt;
}

Predictor::Predictor(const Registry& registry, const Conditions& conditions)
    : registry_(registry),
      conditions_(conditions),
      times_(registry, conditions.core_gflops),
      flow_(conditions.agents, conditions.thorough),
      path_(conditions),
      work_seconds_(conditions.agents),
      traffic_(conditions.agents) {}

void Predictor::array_added(const FlowArray& array) {
  flow_.create(array.layout());
  path_.create(array);
}

void Predictor::array_dropped(const FlowArray& array) {
  flow_.drop(array);
  path_.drop(array);
}

void Predictor::task(const BoundCall& bound, const Call& call, AgentId place, double flops) {
  const bool everywhere = place == kEveryAgent;
  const TaskCost cost = times_.cost_of(bound, flops, everywhere ? conditions_.agents : 1);
  (everywhere ? replicated_seconds_ : work_seconds_[index_of(place)]) += cost.seconds;
  ++looks_;
  flow_.call(Form::Kind::task, call, place, cost);
  path_.task(call.operands, place, cost.span());
}

void Predictor::zone(int number, const BoundCall& bound, double flops, Index count) {
  zone_costs_[number] = times_.cost_of(bound, flops, count);
}

void Predictor::range(const RangeCall& range) {
  const RangeOperand& runner = *range.regular_place();
  const Index period = runner.period().i;
  for (int number = 0; number < IndexSpace::kZones; ++number) {
    const IndexSpace zone = range.space.zone(number);
    for (auto [j, last] = zone.j(); j < last; ++j) {
      const auto [first, end] = zone.i_at(j);
      for (Index i = first; i < std::min(end, first + period); ++i) {
        const Index tasks = (end - 1 - i) / period + 1;
        work_seconds_[index_of(runner.owner_at({i, j}))] +=
            static_cast<double>(tasks) * zone_costs_[number].seconds;
      }
    }
  }
  looks_ += RangeExpansion::usual_effort(range);
  tasks_ += range.space.count();
  flow_.range(range, zone_costs_);
  path_.range(range, zone_costs_);
}

void Predictor::read(const Operand& tile, AgentId reader) {
  ++reads_;
  flow_.call(Form::Kind::read, {0, {&tile, 1}, std::numeric_limits<Index>::max(), reader}, reader, {});
  path_.read(tile);
}

void Predictor::fence() {
  flow_.fence();
  path_.fence();
}

void Predictor::team_step() {
  ++team_steps_;
  fence();
}

void Predictor::moved(AgentId from, AgentId to, Index bytes) {
  traffic_[index_of(from)].sent += bytes;
  traffic_[index_of(to)].received += bytes;
}

// As the daemon would grant them. The replay creates the inputs too, so they count among the arrays.
PlannerLimits Predictor::limits_of(std::int32_t agent, const Surveyed& surveyed) const {
  const Index arrays = surveyed.input_bytes[agent] + surveyed.array_bytes[agent];
  if (const std::optional<PagingShares> shares = paging_of(surveyed, conditions_))
    return {kTuning.window(conditions_.cores),
            arrays,
            shares->copies,
            conditions_.cores,
            shares->pins,
            shares->served};
  Index slack =
      conditions_.agents > 1 ? kTuning.copy_slack(arrays, surveyed.needs.copied_bytes, conditions_.cores) : 0;
  if (conditions_.memory > 0)
    slack =
        std::min(slack, kTuning.most_copy_slack(conditions_.memory - arrays - surveyed.needs.copied_bytes));
  return {kTuning.window(conditions_.cores), arrays, surveyed.needs.copied_bytes + slack, conditions_.cores};
}

Prediction Predictor::predict(const Surveyed& surveyed, SurveyableProgram program) const {
  const bool measuring = conditions_.core_gflops == 0;
  const double call_seconds =
      measuring ? measure_call_seconds(registry_, conditions_.agents, program) : kAssumedCallSeconds;
  const std::optional<PagingShares> paging = paging_of(surveyed, conditions_);
  const bool can_run = !paging || paging->least <= conditions_.memory;
  Prediction prediction{
      .conditions = conditions_,
      .simulated = flow_.whole() && !has_too_many_cores(conditions_) && can_run && !surveyed.packed,
      .critical_path_seconds = path_.seconds(),
      .work_seconds = (std::ranges::max(work_seconds_) + replicated_seconds_) / conditions_.cores,
      .kernels = times_.totals()};
  if (prediction.simulated)
    simulate(surveyed, call_seconds, prediction);
  else
    bound(surveyed, call_seconds, prediction);
  prediction.survey_seconds = measuring ? measure_survey_seconds(registry_, conditions_.agents, program)
                                        : static_cast<double>(looks_) * kAssumedCallSeconds;
  prediction.seconds += prediction.survey_seconds;
  if (paging) prediction.memory = std::max(conditions_.memory, paging->least);
  prediction.memory += flow_.most_tiles() / conditions_.agents * kTileStateBytes;
  add_caveats(surveyed, prediction);
  return prediction;
}

void Predictor::bound(const Surveyed& surveyed, double call_seconds, Prediction& prediction) const {
  // An agent also looks once at each tile that its tasks in ranges read.
  const double tasks = static_cast<double>(tasks_) / conditions_.agents;
  prediction.expansion_seconds =
      (static_cast<double>(looks_) + 2 * tasks) * call_seconds + tasks * kTaskSeconds;
  prediction.traffic = traffic_;
  // Lending may even out the work.
  const double mean_work = std::reduce(work_seconds_.begin(), work_seconds_.end()) / conditions_.agents;
  prediction.seconds = std::max({(mean_work + replicated_seconds_) / conditions_.cores +
                                     prediction.expansion_seconds / conditions_.cores,
                                 prediction.expansion_seconds, prediction.critical_path_seconds});
  for (std::int32_t agent = 0; agent < conditions_.agents; ++agent) {
    // Relays may do an owner's sending for it.
    prediction.seconds = std::max(prediction.seconds, conditions_.seconds_to_move(traffic_[agent].received));
    const PlannerLimits limits = limits_of(agent, surveyed);
    prediction.memory = std::max(prediction.memory, limits.array_bytes + limits.copy_bytes);
    if (limits.pin_bytes == 0) continue;
    const Index beyond = std::max<Index>(limits.array_bytes - conditions_.memory, 0);
    prediction.disk_written_bytes += beyond;
    prediction.disk_seconds = std::max(prediction.disk_seconds, conditions_.seconds_on_disk(beyond));
    prediction.seconds = std::max(prediction.seconds, prediction.disk_seconds);
  }
}

void Predictor::simulate(const Surveyed& surveyed, double call_seconds, Prediction& prediction) const {
  SimulatedCluster cluster{conditions_, flow_, call_seconds};
  std::deque<SimulatedAgent> agents;
  for (std::int32_t id = 0; id < conditions_.agents; ++id)
    agents.emplace_back(cluster, AgentId{id}, limits_of(id, surveyed));
  for (SimulatedAgent& agent : agents) agent.start();
  cluster.agenda.run();

  prediction.seconds = cluster.agenda.now();
  for (std::int32_t id = 0; id < conditions_.agents; ++id) {
    const SimulatedAgent& agent = agents[id];
    check(agent.done(), "planners that are given one flow cannot deadlock");
    prediction.expansion_seconds = std::max(prediction.expansion_seconds, agent.expansion_seconds());
    prediction.memory =
        std::max(prediction.memory, limits_of(id, surveyed).array_bytes + agent.most_copy_bytes());
    const TileStore::Totals disk = agent.disk_traffic();
    prediction.disk_read_bytes += disk.read_bytes;
    prediction.disk_written_bytes += disk.written_bytes;
    prediction.disk_seconds =
        std::max(prediction.disk_seconds, conditions_.seconds_on_disk(disk.read_bytes + disk.written_bytes));
    prediction.traffic.push_back(cluster.links.traffic(AgentId{id}));
  }
}

void Predictor::add_caveats(const Surveyed& surveyed, Prediction& prediction) const {
  const auto add = [&](const auto&... parts) { prediction.caveats.push_back(concat(parts...)); };
  if (!flow_.whole() || has_too_many_cores(conditions_)) {
    add("The time is only a lower bound, from the work, the busiest link and the critical path: ",
        flow_.too_large() || has_too_many_cores(conditions_)
            ? "the job is too large to simulate."
            : "give --thorough to simulate a job this large.");
  }
  prediction.complete = surveyed.exact && team_steps_ == 0 && !surveyed.packed;
  if (surveyed.packed) add("The time leaves out all work on compressed tiles that depends on their ranks.");
  if (!surveyed.exact) {
    add("The time covers only part of the job: a loop with a computed condition counts two iterations, a "
        "computed branch counts both sides, and a very long flow is cut short.");
  }
  if (reads_ > 0) {
    add("The job reads computed values. Where a routine iterates until they are good enough, as eigsh and "
        "refinement do, only its first iterations are counted.");
  }
  if (team_steps_ > 0) {
    add("The time leaves out the work and the messages of ", team_steps_,
        team_steps_ == 1 ? " team step" : " team steps", ", such as those of sort, fft and sparse routines.");
  }

  double total = 0;
  for (const KernelTotals& kernel : prediction.kernels) total += kernel.seconds;
  std::vector<std::string> guessed;
  bool loads = false;
  for (const KernelTotals& kernel : prediction.kernels) {
    loads |= !kernel.plugin && kernel.name == "load";
    const bool notable = kernel.seconds > kNotableShare * total;
    // With a rate given, only a kernel that counts no flops is a guess.
    if (!kernel.measured &&
        (kernel.flops == 0 ? notable || kernel.plugin : notable && conditions_.core_gflops == 0))
      guessed.push_back(kernel.name);
  }
  if (!guessed.empty()) {
    add("The times of these kernels are guessed from their flops, if they count any, and their tiles' "
        "sizes: ",
        absl::StrJoin(guessed, ", "), ".");
  }
  if (loads) add("Files are taken to be read as fast as memory.");
  if (surveyed.saves) add("The time leaves out the writing of files.");

  const std::optional<PagingShares> paging = paging_of(surveyed, conditions_);
  if (!paging) return;
  const auto size = [](Index bytes) { return format_bytes(static_cast<double>(bytes)); };
  Index need = 0;
  for (std::int32_t agent = 0; agent < conditions_.agents; ++agent)
    need = std::max(need, surveyed.input_bytes[agent] + surveyed.array_bytes[agent]);
  if (paging->least > conditions_.memory) {
    add("The job does not fit: even to page, an agent needs ", size(paging->least), ", and has ",
        size(conditions_.memory), ".");
  } else {
    add("The job pages: an agent has ", size(conditions_.memory), " of memory for ", size(need),
        " of arrays. Its disk is taken to move ", conditions_.disk_rate, " GB/s, which --disk-rate changes.");
  }
}

}  // namespace tileyard
