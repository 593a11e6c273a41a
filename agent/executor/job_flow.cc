#include "agent/executor/job_flow.h"

#include <absl/cleanup/cleanup.h>

#include <cstring>
#include <thread>

#include "agent/executor/job.h"
#include "agent/executor/member_task.h"
#include "agent/host/pass_over.h"
#include "core/plan/range_expansion.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

constexpr const char* kOtherFlow = "the job no longer makes the calls that its snapshot was taken in";

// Stands for `read` in the graph. It has no function.
const ty_kernel& read_kernel() {
  static const ty_kernel kernel("read(A: in tile)", nullptr);
  return kernel;
}

// Stands for a team step's writing of one tile. It has no function.
const ty_kernel& team_write_kernel() {
  static const ty_kernel kernel("team_write(A: inout tile)", nullptr);
  return kernel;
}

}  // namespace

JobFlow::JobFlow(Job& job, JobPort& port, const JobResources& resources, Program program)
    : FlowHost(resources.registry, resources.self, resources.agents, false),
      job_(job),
      planner_(job.planner()),
      port_(port),
      stack_([this, program = std::move(program)] { run(program); }, stopped_),
      reads_(resources.self == AgentId{0}) {}

void JobFlow::run(const Program& program) {
  await_claim(port_.claim(), job_.take_wish());
  program(*this);
  if (skipping()) fail(kStaleSnapshot, 0, kOtherFlow);
  stops_.end();
  forget_records();
  planner_.end();
}

void JobFlow::await_claim(Claim& claim, Claim::Wish wish) {
  const auto granted = std::make_shared<bool>(false);
  if (!claim.ask(std::move(wish), port_.on_stored([granted] { *granted = true; })))
    await([&] { return *granted; });
}

// Calls.

[[gnu::flatten]] int JobFlow::call(const ty_kernel* kernel, std::span<const ty_value> arguments,
                                   const ty_call_options* options) {
  const bool ordinary = agents() > 1 && !stopped_ && !unbroken && !stop_due() && !skipping() &&
                        kernel != nullptr && (options == nullptr || options->place.array == nullptr);
  if (!ordinary || !pass_over(planner_, *kernel, identity_of(*kernel, arguments), arguments))
    return FlowHost::call(kernel, arguments, options);
  ++steps_;
  stack_.spend(1);
  return stopped_ ? 1 : 0;
}

bool JobFlow::pass_step() {
  if (unbroken) return !skipping();
  if (stop_due()) [[unlikely]]
    attend_stop();
  ++steps_;
  return !skipping();
}

void JobFlow::add_task(const KernelCall& call) {
  const bool runs = pass_step();
  const std::uint64_t before = planner_.digest();
  if (runs) {
    submit(call, [&] { return planner_.submit(call.plan); });
  } else {
    planner_.skip(call.plan);
    stack_.spend(1);
  }
  if (unbroken) planner_.rewind_digest(before);
}

// Each turn is a step, so a snapshot may fall among them.
void JobFlow::add_range(const KernelRange& range) {
  if (!unbroken && stop_due()) attend_stop();
  const std::uint64_t before = planner_.digest(), first = steps_;
  RangeExpansion expansion(planner_, range.plan);
  TurnArguments arguments(range);
  for (bool started = false; !stopped_;) {
    if (!started && !skipping()) {
      expansion.start(steps_ - first);
      started = true;
    }
    if (!unbroken) {
      steps_ = std::max(steps_, std::min(first + expansion.number(), stops_.next()));
      if (steps_ < first + range.plan.space.numbers() && stop_due()) [[unlikely]] {
        attend_stop();
        continue;
      }
    }
    if (expansion.done()) break;
    steps_ += unbroken ? 0 : 1;
    if (started) {
      submit({range.kernel, arguments.at(expansion.turn()), {}, range.line},
             [&] { return expansion.submit(); });
    } else {
      expansion.skip();
      stack_.spend(1);
    }
  }
  if (unbroken) planner_.rewind_digest(before);
  stack_.spend(expansion.effort());
}

template <class Enter>
void JobFlow::submit(const KernelCall& call, const Enter& enter) {
  const Index room = planner_.window_free();
  port_.submitting = &call;
  // Asking for several places, not one, spares a switch of stacks for each task.
  const auto refilled = [&] { return planner_.window_free() >= job_.refill(); };
  while (!enter()) stack_.suspend(refilled);
  stack_.spend(planner_.window_free() == room ? 1 : kTuning.effort_of_a_task);
}

int JobFlow::fence() {
  if (stopped_ || skipping()) return stopped_ ? 1 : 0;
  planner_.fence();
  stack_.wait_until([&] { return !planner_.at_fence(); });
  return stopped_ ? 1 : 0;
}

// A few bytes are read by their owner, which passes them along the tree. For more, every agent fetches the
// tile.
void JobFlow::read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) {
  const ty_value argument{TY_TILES, {.tiles = {tile.array, tile.row, tile.col, 1, 1}}};
  const AgentId reader = reader_of(tile, std::ssize(into));
  awaited_read_ = AwaitedRead{offset, into};
  add_task({read_kernel(),
            {&argument, 1},
            {read_kernel().id, {&tile, 1}, std::numeric_limits<Index>::max(), reader},
            line()});
  AgentTree& tree = planner_.tree();
  const std::uint64_t mark = planner_.position();
  char* const bytes = reinterpret_cast<char*>(into.data());
  if (skipping()) {
    reads_.replay(into);
  } else {
    stack_.wait_until([&] { return !awaited_read_ || tree.has(mark); });
    if (tree.has(mark)) tree.take(mark).copy(bytes, into.size());
    if (reader == self() && !stopped_) tree.share(mark, {bytes, into.size()});
    if (job_.records_reads()) reads_.add(into);
  }
  awaited_read_.reset();
  for (const std::byte byte : into) planner_.record(static_cast<std::uint64_t>(byte));
}

int JobFlow::remember(Index& number) {
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(&number, 1));
  if (pass_step()) {
    if (job_.records_reads()) reads_.add(bytes);
  } else {
    reads_.replay(bytes);
  }
  planner_.record(number);
  return stopped_ ? 1 : 0;
}

void JobFlow::serve(const JobTask& task) {
  if (task.call.kernel != &read_kernel() || !awaited_read_) return;
  const auto [offset, into] = *awaited_read_;
  std::memcpy(into.data(), task.accesses[0].data + offset, into.size());
  awaited_read_.reset();
}

// A team step is a task that writes each of its tiles, a fence, one task on every agent that runs its member,
// and another fence. It is all one step, so no snapshot falls between the writes and the members that make
// them.
void JobFlow::team_step(const ty_step& step) {
  const bool skipped = !pass_step();
  planner_.record(MemberTask::kernel_of(step).id);
  unbroken = true;
  const absl::Cleanup end_step = [this] { unbroken = false; };
  if (!skipped) stack_.wait_until([&] { return planner_.has_room_for(team_bytes(step)); });
  for (const ty_step_array& named : std::span(step.arrays, step.count)) {
    if (named.written == 0) continue;
    FlowArray& array = FlowArray::of(named.array);
    array.layout().for_each_tile([&](Index i, Index j) {
      const Operand tile{&array, i, j, 1, 1, true};
      const ty_value argument{TY_TILES, {.tiles = {&array, i, j, 1, 1}}};
      add_task({team_write_kernel(), {&argument, 1}, {team_write_kernel().id, {&tile, 1}}, line()});
    });
  }
  if (skipped || fence() != 0) return;
  const Index pins = pages() ? hold_arrays_of(step) : 0;
  if (stopped_) return;
  const MemberTask member(job_.team(), step, planner_.hash());
  add_task(member.call(line()));
  stack_.wait_regardless([&] { return planner_.running() == 0; });
  // A job that has stopped keeps the memory until it is retired, when no other member can be using it.
  if (fence() != 0) return;
  job_.team().memory().clear();
  if (!pages()) return;
  port_.team_claim().close();
  port_.claim().set_pins(pins);
}

// They take the place of the window's pins, of which this returns the bytes.
Index JobFlow::hold_arrays_of(const ty_step& step) {
  const std::span arrays(step.arrays, step.count);
  TileSets held;
  for (const ty_step_array& named : arrays) {
    std::shared_ptr<TileSet> tiles = tiles_of(FlowArray::of(named.array));
    if (std::ranges::count(held, tiles) == 0) held.push_back(std::move(tiles));
  }
  const Index pins = port_.claim().set_pins(1);
  await_claim(port_.team_claim(), {.held = std::move(held), .patient = false});
  if (fence() != 0) return pins;
  for (const ty_step_array& named : arrays) {
    if (named.written != 0) port_.store().change(*tiles_of(FlowArray::of(named.array)));
  }
  return pins;
}

// Arrays and results.

FlowArray& JobFlow::borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles) {
  return *track(&planner_.borrow(layout, name, std::move(tiles)));
}

std::shared_ptr<TileSet> JobFlow::tiles_of(const FlowArray& array) const {
  return static_cast<const PlannedArray&>(array).tiles();
}

FlowArray* JobFlow::add_array(const Layout& layout, std::string_view name) {
  const Index bytes = layout.bytes_by_agent(agents())[index_of(self())];
  stack_.spend(kTuning.effort_of_a_breath);
  stack_.wait_until([&] { return planner_.has_room_for(bytes); });
  return stopped_ ? nullptr : track(planner_.create(layout, name));
}

PlannedArray* JobFlow::track(PlannedArray* array) {
  if (array == nullptr) return nullptr;
  const Layout& layout = array->layout();
  if (layout.tile_rows() > 0 && layout.tile_cols() > 0 &&
      (layout.packed() || layout.tile_bytes(0, 0) >= kTuning.large_tile_bytes))
    job_.expect_long_tasks();
  live_[array->id()] = array;
  return array;
}

void JobFlow::drop_array(FlowArray& array) {
  auto& planned = static_cast<PlannedArray&>(array);
  if (!planned.kept) live_.erase(planned.id());
  planner_.drop(planned);
}

void JobFlow::publish(const char* name, Value scalar) {
  if (scalars_.set(name, std::move(scalar))) return;
  fail(Reason::invalid_input, 0,
       concat("a job may name at most ", JobScalars::kMostNames, " scalars, with at most ",
              JobScalars::kMostBytes, " bytes a name"));
}

// The calls before a snapshot have succeeded once, so if they fail now, other code is making them.
void JobFlow::failed(Failure failure) {
  const Reason reason = failure.reason;
  if (skipping() && reason != Reason::out_of_memory && reason != kDataLost && reason != kPermissionDenied &&
      reason != kDiskFailed && reason != kDamagedPage)
    failure.reason = kStaleSnapshot;
  job_.fail(failure);
}

// Waiting for what lies outside the job.

bool JobFlow::breathe() {
  stack_.spend(kTuning.effort_of_a_breath);
  return true;
}

void JobFlow::await(absl::FunctionRef<bool()> done) {
  awaits_outside_ = true;
  stack_.wait_until(done);
  awaits_outside_ = false;
}

void JobFlow::await_at_step(absl::FunctionRef<bool()> done) {
  do {
    await([&] { return stop_due() || done(); });
    if (stop_due()) attend_stop();
  } while (!stopped_ && !done());
  ++steps_;
}

void JobFlow::run_aside(absl::FunctionRef<void()> work, std::function<void()> then) {
  std::exception_ptr thrown;
  bool returned = false;
  std::thread([job = job_.shared_from_this(), work, &thrown, &returned, then = std::move(then)] {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    job->post([&returned] { returned = true; });
    then();
  }).detach();

  awaits_outside_ = true;
  stack_.wait_regardless([&] { return returned; });
  awaits_outside_ = false;
  if (thrown) std::rethrow_exception(thrown);
}

bool JobFlow::told_to_stop() const { return job_.stopping; }

// Snapshots.

void JobFlow::attend_stop() {
  if (skipping() && !(stops_.resumes_with(digest()) && reads_.replayed_exactly()))
    fail(kStaleSnapshot, 0, kOtherFlow);
  if (stopped_) return;
  if (const std::optional<FlowStops::Resumption> resumption = stops_.take_resumption())
    attempt(resumption->restore);
  while (!stopped_ && stop_due()) {
    if (stops_.paused()) {
      await([&] { return !stops_.paused(); });
    } else if (const std::optional<FlowStops::Cut> cut = stops_.take_cut()) {
      if (fence() != 0 || !attempt(cut->reached)) cut->missed();
    }
  }
}

bool JobFlow::attempt(const std::function<void()>& action) try {
  action();
  return true;
} catch (...) {
  detail::pass_exception(static_cast<ty_flow*>(this), host->fail_flow);
  return false;
}

void JobFlow::set_streaming(bool streaming) {
  if (streaming) {
    digest_before_stream_ = digest();
  } else if (const std::optional<std::uint64_t> before = std::exchange(digest_before_stream_, std::nullopt)) {
    planner_.rewind_digest(*before);
  }
}

}  // namespace tileyard
