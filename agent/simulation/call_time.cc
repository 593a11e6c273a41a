#include "agent/simulation/call_time.h"

#include <ctime>

#include "agent/host/pass_over.h"
#include "agent/survey/surveyor.h"
#include "core/plan/range_expansion.h"

namespace tileyard {
namespace {

constexpr Index kMostCalls = 3'000'000;
constexpr Index kCallsOfABreath = 100;
// Replicated tasks are this planner's too, and never finish.
constexpr Index kWindow = 10'000;
// A short flow's start-up costs are not those of its calls.
constexpr Index kFewestCalls = 10'000;

// One thread.
class Bystander final : public FlowHost, private Port {
 public:
  Bystander(const Registry& registry, std::int32_t agents)
      : FlowHost(registry, AgentId{0}, agents, true),
        planner_(*this, AgentId{agents}, agents + 1, {.window = kWindow}) {}
  ~Bystander() override { forget_records(); }

  // By the same short cut as a running job's.
  int call(const ty_kernel* kernel, std::span<const ty_value> arguments,
           const ty_call_options* options) override {
    ++calls;
    spend(1);
    const bool ordinary =
        !stopped_ && kernel != nullptr && (options == nullptr || options->place.array == nullptr);
    if (ordinary && pass_over(planner_, *kernel, identity_of(*kernel, arguments), arguments)) return 0;
    return FlowHost::call(kernel, arguments, options);
  }
  int fence() override { return stopped_ ? 1 : 0; }
  FlowArray& borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet>) override {
    return *add_array(layout, name);
  }
  bool breathe() override {
    spend(kCallsOfABreath);
    return true;
  }
  void await(absl::FunctionRef<bool()> /*done*/) override {}

  Index calls = 0;
  std::clock_t ticks_for_arrays = 0;

 private:
  void spend(Index effort) {
    if ((effort_ += effort) > kMostCalls) stop();
  }
  void stop() { FlowHost::fail(Reason::failed, 0, "enough has been timed"); }

  FlowArray* add_array(const Layout& layout, std::string_view name) override {
    const std::clock_t start = std::clock();
    FlowArray* array = planner_.create(layout, name);
    ticks_for_arrays += std::clock() - start;
    return array;
  }
  void drop_array(FlowArray& array) override {
    const std::clock_t start = std::clock();
    planner_.drop(static_cast<PlannedArray&>(array));
    ticks_for_arrays += std::clock() - start;
  }
  void add_task(const KernelCall& call) override {
    if (!planner_.submit(call.plan)) stop();
  }
  void add_range(const KernelRange& range) override {
    RangeExpansion expansion(planner_, range.plan);
    expansion.start();
    Index looks = expansion.effort();
    for (; !expansion.done() && !stopped_; ++looks) {
      if (!expansion.submit()) stop();
    }
    calls += looks;
    spend(looks);
  }
  void read_bytes(const Operand& /*tile*/, Index /*offset*/, std::span<std::byte> /*into*/) override {}
  void publish(const char* /*name*/, Value /*scalar*/) override {}
  void failed(Failure /*failure*/) override {}
  void team_step(const ty_step& /*step*/) override {}

  PlannedTask* new_task(bool /*grant*/) override { return &tasks_.take(); }
  void delete_task(PlannedTask& /*task*/) override {}
  void run(PlannedTask& /*task*/) override {}
  void send(AgentId /*to*/, const Notice& /*notice*/) override {}
  RemoteAddress expose(AgentId /*peer*/, std::byte* /*data*/) override { return {}; }
  bool maps(AgentId /*owner*/) const override { return false; }
  std::byte* map(const Copy& /*copy*/) override { return nullptr; }
  void fetch(Copy& /*copy*/) override {}
  void write_back(Copy& /*copy*/) override {}
  std::shared_ptr<TileSet> create(const Layout& layout) override {
    return std::make_shared<TileSet>(layout, AgentId{agents()});
  }
  StoreAnswer on_stored(std::function<void()> /*then*/) override { return nullptr; }
  bool widen_pins(Index /*bytes*/) override { return false; }
  std::byte* allocate(Index /*bytes*/) override { return &tile_; }
  void free(std::byte* /*data*/, Index /*bytes*/) override {}
  void fail(Trouble /*trouble*/, const std::string& /*message*/) override { stop(); }

  Index effort_ = 0;
  std::byte tile_{};
  Recycler<PlannedTask> tasks_;
  Planner planner_;
};

}  // namespace

double measure_call_seconds(const Registry& registry, std::int32_t agents, SurveyableProgram program) {
  Bystander bystander(registry, agents);
  const std::clock_t start = std::clock();
  program(bystander);
  const std::clock_t ticks = std::clock() - start - bystander.ticks_for_arrays;
  return static_cast<double>(ticks) / CLOCKS_PER_SEC /
         static_cast<double>(std::max(bystander.calls, kFewestCalls));
}

double measure_survey_seconds(const Registry& registry, std::int32_t agents, SurveyableProgram program) {
  Surveyor surveyor(registry, agents, false, nullptr);
  const std::clock_t start = std::clock();
  program(surveyor);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace tileyard
