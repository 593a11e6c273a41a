#include "agent/executor/job_flow.h"

#include <cstring>
#include <ranges>

#include "agent/executor/job.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

// So that a job's scalars fit in a heartbeat.
constexpr std::size_t kMaxScalars = 1000;
constexpr std::size_t kMaxScalarBytes = 1000;

// Stands for `read` in the graph. It has no function.
const ty_kernel& read_kernel() {
  static const ty_kernel kernel("read(A: in tile)", nullptr);
  return kernel;
}

Operand operand_at(std::span<const ty_value> arguments, std::size_t position, bool written) {
  if (position >= arguments.size() || arguments[position].kind != TY_TILES) return {};
  const ty_tile_range& range = arguments[position].as.tiles;
  return {&FlowArray::of(range.array), range.row, range.col, range.rows, range.cols, written};
}

// For the usual kernels, the loop unrolls.
template <std::size_t kTiles>
bool pass_over_leading(Planner& planner, std::uint64_t identity, std::span<const ty_value> arguments) {
  return arguments.size() >= kTiles &&
         planner.pass_over(identity, std::views::iota(std::size_t{0}, kTiles), [&](std::size_t position) {
           return operand_at(arguments, position, position == kTiles - 1);
         });
}

// Not inlined, since the registers that it needs would be saved for the usual kernels too.
[[gnu::noinline]] bool pass_over_any(Planner& planner, const ty_kernel& kernel, std::uint64_t identity,
                                     std::span<const ty_value> arguments) {
  return planner.pass_over(identity, kernel.tile_parameters, [&](const ty_kernel::TileParameter& parameter) {
    return operand_at(arguments, parameter.position, parameter.written);
  });
}

bool pass_over(Planner& planner, const ty_kernel& kernel, std::uint64_t identity,
               std::span<const ty_value> arguments) {
  if (kernel.leading_tiles == 3) [[likely]]
    return pass_over_leading<3>(planner, identity, arguments);
  if (kernel.leading_tiles == 2) return pass_over_leading<2>(planner, identity, arguments);
  return pass_over_any(planner, kernel, identity, arguments);
}

}  // namespace

JobFlow::JobFlow(Job& job, JobPort& port, const JobResources& resources, Program program)
    : FlowHost(resources.registry, resources.self, resources.agents, false),
      job_(job),
      planner_(job.planner()),
      port_(port),
      program_(std::move(program)),
      coroutine_([this] {
        program_(*this);
        leave_last_step();
        forget_records();
        planner_.end();
      }) {}

void JobFlow::expand() {
  effort_left_ = kTuning.effort_of_a_turn;
  coroutine_.resume();
}

void JobFlow::wait_until(absl::FunctionRef<bool()> done) {
  while (!stopped_ && !done()) {
    blocker_.emplace(done);
    coroutine_.yield();
    blocker_.reset();
  }
}

void JobFlow::wait_regardless(absl::FunctionRef<bool()> done) {
  for (stack_lent_ = true; !done(); blocker_.reset()) {
    blocker_.emplace(done);
    coroutine_.yield();
  }
  stack_lent_ = false;
}

void JobFlow::await(absl::FunctionRef<bool()> done) {
  awaits_outside_ = true;
  wait_until(done);
  awaits_outside_ = false;
}

bool JobFlow::breathe() {
  spend(kTuning.effort_of_a_breath);
  return true;
}

[[gnu::flatten]] int JobFlow::call(const ty_kernel* kernel, std::span<const ty_value> arguments,
                                   const ty_call_options* options) {
  const bool ordinary = agents() > 1 && !stopped_ && !unbroken && !step_due() && !skipping() &&
                        kernel != nullptr && (options == nullptr || options->place.array == nullptr);
  if (!ordinary || !pass_over(planner_, *kernel, identity_of(*kernel, arguments), arguments))
    return FlowHost::call(kernel, arguments, options);
  ++steps_;
  spend(1);
  return stopped_ ? 1 : 0;
}

int JobFlow::fence() {
  if (stopped_ || skipping()) return stopped_ ? 1 : 0;
  planner_.fence();
  wait_until([&] { return !planner_.at_fence(); });
  return stopped_ ? 1 : 0;
}

FlowArray& JobFlow::borrow(const Layout& layout, std::string_view name, std::span<std::byte* const> tiles) {
  return *track(&planner_.borrow(layout, name, tiles));
}

FlowArray* JobFlow::add_array(const Layout& layout, std::string_view name) {
  const Index bytes = layout.bytes_by_agent(agents())[index_of(self())];
  spend(kTuning.effort_of_a_breath);
  wait_until([&] { return planner_.has_room_for(bytes); });
  return stopped_ ? nullptr : track(planner_.create(layout, name));
}

PlannedArray* JobFlow::track(PlannedArray* array) {
  if (array == nullptr) return nullptr;
  const Layout& layout = array->layout();
  if (layout.tile_rows() > 0 && layout.tile_cols() > 0 && layout.tile_bytes(0, 0) >= kTuning.large_tile_bytes)
    job_.expect_long_tasks();
  return live_[array->id()] = array;
}

void JobFlow::drop_array(FlowArray& array) {
  auto& planned = static_cast<PlannedArray&>(array);
  if (!planned.kept) live_.erase(planned.id());
  planner_.drop(planned);
}

void JobFlow::add_task(const KernelCall& call) {
  const bool runs = pass_step();
  const std::uint64_t before = planner_.digest();
  if (runs) {
    submit(call);
  } else {
    planner_.skip(call.plan);
    spend(1);
  }
  if (unbroken) planner_.rewind_digest(before);
}

void JobFlow::submit(const KernelCall& call) {
  const Index room = planner_.window_free();
  port_.submitting = &call;
  // Asking for several places, not one, spares a switch of stacks for each task. The driver may come sooner.
  const auto refilled = [&] { return planner_.window_free() >= job_.refill(); };
  for (; !planner_.submit(call.plan); blocker_.reset()) {
    blocker_.emplace(refilled);
    coroutine_.yield();
  }
  spend(planner_.window_free() == room ? 1 : kTuning.effort_of_a_task);
}

void JobFlow::read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) {
  const ty_value argument{TY_TILES, {.tiles = {tile.array, tile.row, tile.col, 1, 1}}};
  read_offset_ = offset;
  read_into_ = into;
  add_task({read_kernel(),
            {&argument, 1},
            {read_kernel().id, {&tile, 1}, std::numeric_limits<Index>::max(), kEveryAgent},
            line()});
  if (skipping()) {
    reads_.copy(reinterpret_cast<char*>(into.data()), into.size(), std::min(reads_replayed_, reads_.size()));
    reads_replayed_ += into.size();
  } else {
    wait_until([&] { return read_into_.empty(); });
    if (job_.records_reads()) record_read(into);
  }
  read_into_ = {};
  for (const std::byte byte : into) planner_.record(static_cast<std::uint64_t>(byte));
}

void JobFlow::serve(const JobTask& task) {
  if (task.call.kernel != &read_kernel() || read_into_.empty()) return;
  std::memcpy(read_into_.data(), task.accesses[0].data + read_offset_, read_into_.size());
  read_into_ = {};
}

void JobFlow::publish(const char* name, Value scalar) {
  if (scalar.is_text() && scalar.text().size() > kMaxScalarBytes)
    scalar = scalar.text().substr(0, kMaxScalarBytes);
  if (const auto known = scalars_.find(name); known != scalars_.end()) {
    known->second = std::move(scalar);
  } else if (scalars_.size() < kMaxScalars && std::strlen(name) <= kMaxScalarBytes) {
    scalars_.emplace(name, std::move(scalar));
  } else {
    fail(Reason::invalid_input, 0,
         concat("a job may name at most ", kMaxScalars, " scalars, with at most ", kMaxScalarBytes,
                " bytes a name"));
  }
}

// The calls before a snapshot have succeeded once, so if they fail now, other code is making them.
void JobFlow::failed(Failure failure) {
  const Reason reason = failure.reason;
  if (skipping() && reason != Reason::out_of_memory && reason != kDataLost && reason != kPermissionDenied)
    failure.reason = kStaleSnapshot;
  job_.fail(failure);
}

}  // namespace tileyard
