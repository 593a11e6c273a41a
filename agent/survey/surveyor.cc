#include "agent/survey/surveyor.h"

#include <tileyard/team/abi.h>

#include <cmath>
#include <numeric>
#include <set>

#include "core/plan/agent_tree.h"

namespace tileyard {
namespace {

// In calls. A survey before a job takes a few milliseconds at most, unless a routine makes millions of calls.
constexpr Index kUsualPatience = 50'000;
constexpr Index kThoroughPatience = 200'000'000;
constexpr Index kEffortOfABreath = 1000;
// Looking at a task costs nothing beside running one this large, so such jobs get their total and a progress
// bar.
constexpr double kWorthyFlops = 1e6;
constexpr Index kMostWorthyTasks = 1'000'000;
constexpr Index kPatienceForAWorthyTask = 4;
// A range with more tasks is surveyed by its zones.
constexpr Index kLongestWalkedRange = 16;
// Of the arrays that a job creates. Their bookkeeping is outside the budget.
constexpr Index kMaxLiveTiles = kMaxTiles;
// The whole team's collectives take a ring for each member on the same host, and a survey knows no hosts.
constexpr Index kBytesForANeighbour = Index{273} << 10;
constexpr std::int32_t kMostNeighbours = 127;

Index tile_count(const Layout& layout) {
  return std::max<Index>(layout.tile_rows(), 1) * std::max<Index>(layout.tile_cols(), 1);
}

}  // namespace

Surveyor::Surveyor(const Registry& registry, std::int32_t agents, bool thorough, GraphWriter* graph)
    : FlowHost(registry, AgentId{0}, agents, true),
      thorough_(thorough),
      graph_(graph),
      patience_(thorough || graph != nullptr ? kThoroughPatience : kUsualPatience),
      live_bytes_(agents, 0) {
  counts.array_bytes = counts.input_bytes = live_bytes_;
  if (!thorough || agents == 1) return;
  moves_.emplace(agents, [this](AgentId from, AgentId to, Index bytes) {
    counts.moved_bytes += bytes;
    if (observer != nullptr) observer->moved(from, to, bytes);
  });
}

bool Surveyor::spend(Index effort) {
  if (stopping.load(std::memory_order_relaxed)) fail(Reason::failed, 0, "the survey was stopped");
  patience_ -= effort;
  return patience_ > 0;
}

bool Surveyor::breathe() {
  if (spend(kEffortOfABreath)) return true;
  counts.exact = false;
  return false;
}

int Surveyor::fence() {
  if (observer != nullptr) observer->fence();
  return stopped_ ? 1 : 0;
}

FlowArray& Surveyor::borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> /*tiles*/) {
  SurveyedArray& array = track(layout, name, true);
  std::ranges::transform(counts.input_bytes, array.bytes, counts.input_bytes.begin(), std::plus());
  return array;
}

Surveyor::SurveyedArray& Surveyor::track(const Layout& layout, std::string_view name, bool input) {
  auto array = std::make_unique<SurveyedArray>(static_cast<ArrayId>(++arrays_added_), layout, name);
  SurveyedArray& handle = *array;
  arrays_[&handle] = std::move(array);
  handle.bytes = layout.bytes_by_agent(agents());
  handle.own = !input;
  if (layout.packed() && !forecast_.empty()) {
    const double scale = forecast_["bytes"] / std::reduce(handle.bytes.begin(), handle.bytes.end(), 1.0);
    for (Index& bytes : handle.bytes) bytes = std::llround(scale * static_cast<double>(bytes));
    counts.forecasts.push_back(std::exchange(forecast_, {}));
  }
  if (rehearsal && !input) rehearsal->created(handle);
  counts.packed |= layout.packed();
  if (layout.tile_rows() > 0 && layout.tile_cols() > 0)
    handle.largest_tile = layout.packed() ? layout.longest_packed(0, 0) : layout.tile_bytes(0, 0);
  counts.needs.tile_bytes = std::max(counts.needs.tile_bytes, handle.largest_tile);
  if (observer != nullptr) observer->array_added(handle);
  return handle;
}

FlowArray* Surveyor::add_array(const Layout& layout, std::string_view name) {
  if ((live_tiles_ += tile_count(layout)) > kMaxLiveTiles) {
    fail(Reason::invalid_input, 0,
         concat("with ", name, ", the job's arrays have more than ", kMaxLiveTiles,
                " tiles: use larger tiles"));
    return nullptr;
  }
  SurveyedArray& array = track(layout, name, false);
  for (std::size_t agent = 0; agent < live_bytes_.size(); ++agent) {
    if (__builtin_add_overflow(live_bytes_[agent], array.bytes[agent], &live_bytes_[agent])) {
      fail(Reason::out_of_memory, 0, "the job's arrays are too large for any cluster");
    }
    counts.array_bytes[agent] = std::max(counts.array_bytes[agent], live_bytes_[agent]);
  }
  return &array;
}

void Surveyor::drop_array(FlowArray& array) {
  if (const auto& surveyed = static_cast<SurveyedArray&>(array); surveyed.own && !stopped_) {
    std::ranges::transform(live_bytes_, surveyed.bytes, live_bytes_.begin(), std::minus());
    live_tiles_ -= tile_count(array.layout());
  }
  if (observer != nullptr) observer->array_dropped(array);
  if (moves_) moves_->drop(array);
  if (rehearsal) rehearsal->forget(array);
  arrays_.erase(&array);
}

void Surveyor::add_task(const KernelCall& call) {
  const bool closely = spend(1);
  note_call();
  const std::optional<AgentId> place = place_of(call.plan);
  if (!place || (closely && repeats_written_tile(call.plan))) {
    fail(Reason::invalid_input, 0, fault_of(call.plan));
    return;
  }
  ++counts.tasks;
  // One agent makes no copies, and a job that pages finds room for a larger task when it comes to it.
  if (closely || agents() > 1) count_bytes(call.plan.operands, *place);
  if (!closely && thorough_) counts.exact = false;  // the flops go uncounted
  if (!closely) return;
  const double flops = inspect(call);
  if (stopped_) return;
  counts.flops += flops;
  if (rehearsal) rehearsal->run(*this, bound_, call.plan.operands);
  if (observer != nullptr) observer->task(bound_, call.plan, *place, flops);
  if (flops >= kWorthyFlops && counts.tasks < kMostWorthyTasks) patience_ += kPatienceForAWorthyTask;
  if (graph_ != nullptr && !graph_->add(bound_.describe(), call.plan, *place)) {
    fail(Reason::invalid_input, 0,
         concat("the graph has more than ", GraphWriter::kMaxTasks,
                " tasks: draw a smaller case, with --set"));
  }
}

double Surveyor::inspect(const KernelCall& call) {
  if (const std::optional<std::string> fault = bound_.bind(call)) {
    fail(Reason::invalid_input, 0, *fault);
    return 0;
  }
  return call.kernel.inspect != nullptr ? TaskHost(*this, bound_).run(nullptr) : 0;
}

void Surveyor::add_range(const KernelRange& range) {
  const RangeCall& plan = range.plan;
  const RangeOperand* runner = plan.regular_place();
  TurnArguments arguments(range);
  const auto is_rehearsed = [&](const RangeOperand& o) {
    return rehearsal && o.origin.written && rehearsal->knows(*o.origin.array);
  };
  if (runner == nullptr || graph_ != nullptr || std::ranges::any_of(plan.operands, is_rehearsed) ||
      plan.space.count() <= kLongestWalkedRange) {
    RangeCalls calls(plan);
    plan.space.for_each([&](Turn turn) {
      if (!stopped_) add_task({range.kernel, arguments.at(turn), calls.at(turn), range.line});
    });
    return;
  }
  note_call();
  for (int number = 0; number < IndexSpace::kZones; ++number) {
    const IndexSpace zone = plan.space.zone(number);
    if (zone.empty()) continue;
    const double flops = inspect({range.kernel, arguments.at(zone.first()), {}, range.line});
    if (stopped_) return;
    counts.tasks += zone.count();
    counts.flops += flops * static_cast<double>(zone.count());
    if (observer != nullptr) observer->zone(number, bound_, flops, zone.count());
    if (flops >= kWorthyFlops) patience_ += kPatienceForAWorthyTask;
  }
  spend(1);
  Index all = 0, copied = 0;
  for (const RangeOperand& operand : plan.operands) {
    if (operand.origin.empty()) continue;
    const Index bytes = operand.origin.array->layout().tile_bytes(operand.rows_in(plan.space).begin,
                                                                  operand.cols_in(plan.space).begin);
    all += bytes;
    copied += lies_with(operand, *runner, plan.space) ? 0 : bytes;
  }
  note_task(all, copied);
  if (moves_) moves_->range(plan, *runner);
  if (observer != nullptr) observer->range(plan);
}

void Surveyor::read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) {
  if (rehearsal) rehearsal->read(tile, offset, into);
  spend(1);
  plugin_has_read_ = plugin_has_read_ || in_plugin_routine();
  const AgentId reader = reader_of(tile, std::ssize(into));
  count_bytes({&tile, 1}, reader);
  if (observer != nullptr) observer->read(tile, reader);
}

void Surveyor::team_step(const ty_step& step) {
  spend(kEffortOfABreath);
  note_call();
  ++counts.tasks;
  if (observer != nullptr) observer->team_step();
  const Index needed = team_bytes(step) + std::min(agents() - 1, kMostNeighbours) * kBytesForANeighbour;
  counts.needs.team_bytes = std::max(counts.needs.team_bytes, needed);
  std::set<const ty_array*> named;
  for (const ty_step_array& array : std::span(step.arrays, step.count)) named.insert(array.array);
  for (const ty_step_array& array : std::span(step.arrays, step.count)) {
    if (rehearsal && array.written != 0) rehearsal->forget(FlowArray::of(array.array));
  }
  for (std::size_t agent = 0; agent < live_bytes_.size(); ++agent) {
    Index held = 0;
    for (const ty_array* array : named)
      held += static_cast<SurveyedArray&>(FlowArray::of(array)).bytes[agent];
    counts.needs.team_array_bytes = std::max(counts.needs.team_array_bytes, held);
    Index bytes = 0;
    if (__builtin_add_overflow(live_bytes_[agent], needed, &bytes))
      fail(Reason::out_of_memory, 0, "the job's arrays are too large for any cluster");
    counts.array_bytes[agent] = std::max(counts.array_bytes[agent], bytes);
  }
}

// A built-in routine says so if its calls follow from what it reads. Most only check what they read.
void Surveyor::publish(const char* name, Value scalar) {
  if (std::string_view(name) == "exact" && scalar.is_integer() && scalar.integer() == 0) counts.exact = false;
  constexpr std::string_view kForecast = "forecast_";
  if (rehearsal && scalar.is_number() && std::string_view(name).starts_with(kForecast))
    forecast_[name + kForecast.size()] = scalar.complex().real();
}

// Any call that a plugin makes after a read may follow from it.
void Surveyor::note_call() {
  if (plugin_has_read_ && in_plugin_routine()) counts.exact = false;
}

void Surveyor::note_task(Index bytes, Index copied_bytes) {
  counts.needs.task_bytes = std::max(counts.needs.task_bytes, bytes);
  counts.needs.copied_bytes = std::max(counts.needs.copied_bytes, copied_bytes);
}

// Nearly every task is no larger than one before, which a bound shows at little cost.
void Surveyor::count_bytes(std::span<const Operand> operands, AgentId place) {
  const bool alone = agents() == 1;
  Index all = 0, copied = 0;
  for (const Operand& o : operands) {
    const Index bytes = o.rows * o.cols * static_cast<const SurveyedArray*>(o.array)->largest_tile;
    all += bytes;
    if (!alone && (o.rows * o.cols != 1 || o.array->owner(o.row, o.col) != place)) copied += bytes;
  }
  if (all > counts.needs.task_bytes || copied > counts.needs.copied_bytes) measure_task(operands, place);
  if (moves_) moves_->call(operands, place);
}

void Surveyor::measure_task(std::span<const Operand> operands, AgentId place) {
  Index all = 0, copied = 0;
  for (const Operand& operand : operands) {
    const Layout& layout = operand.array->layout();
    const bool near = layout.replicated() || agents() == 1;
    operand.for_each_tile([&](Index i, Index j) {
      const Index bytes =
          layout.packed() && operand.blank ? layout.longest_packed(i, j) : layout.tile_bytes(i, j);
      all += bytes;
      copied += near || operand.array->owner(i, j) == place ? 0 : bytes;
    });
  }
  note_task(all, copied);
}

}  // namespace tileyard
