#include "agent/executor/job_flow.h"

#include <cstring>

#include "agent/executor/job.h"
#include "core/plan/job_limits.h"

namespace tileyard {
namespace {

// A turn at expanding lasts some tens of microseconds, since finished tasks and notices wait for its end.
constexpr Index kEffortOfATurn = 4096;
constexpr Index kEffortOfATask = 32;  // against 1 for a call that this agent only looks at
constexpr Index kEffortOfABreath = 1024;

// So that a job's scalars fit in a heartbeat.
constexpr std::size_t kMaxScalars = 1000;
constexpr std::size_t kMaxScalarBytes = 1000;

// Stands for `read` in the graph. It has no function.
const ty_kernel& read_kernel() {
  static const ty_kernel kernel("read(A: in tile)", nullptr);
  return kernel;
}

}  // namespace

JobFlow::JobFlow(Job& job, JobPort& port, const JobResources& resources, Program program)
    : FlowHost(resources.registry, resources.self, resources.agents, false),
      job_(job),
      port_(port),
      program_(std::move(program)),
      coroutine_([this] {
        program_(*this);
        leave_last_step();
        forget_records();
        job_.planner().end();
      }) {}

void JobFlow::expand() {
  effort_left_ = kEffortOfATurn;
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
  spend(kEffortOfABreath);
  return true;
}

int JobFlow::fence() {
  if (stopped_ || skipping()) return stopped_ ? 1 : 0;
  job_.planner().fence();
  wait_until([&] { return !job_.planner().at_fence(); });
  return stopped_ ? 1 : 0;
}

FlowArray& JobFlow::borrow(const Layout& layout, std::string_view name, std::span<std::byte* const> tiles) {
  return *track(&job_.planner().borrow(layout, name, tiles));
}

FlowArray* JobFlow::add_array(const Layout& layout, std::string_view name) {
  const Index bytes = layout.bytes_by_agent(agents())[index_of(self())];
  spend(kEffortOfABreath);
  wait_until([&] { return job_.planner().has_room_for(bytes); });
  return stopped_ ? nullptr : track(job_.planner().create(layout, name));
}

PlannedArray* JobFlow::track(PlannedArray* array) {
  if (array == nullptr) return nullptr;
  const Layout& layout = array->layout();
  if (layout.tile_rows() > 0 && layout.tile_cols() > 0 && layout.tile_bytes(0, 0) >= kLargeTileBytes)
    job_.expect_long_tasks();
  return live_[array->id()] = array;
}

void JobFlow::drop_array(FlowArray& array) {
  auto& planned = static_cast<PlannedArray&>(array);
  if (!planned.kept) live_.erase(planned.id());
  job_.planner().drop(planned);
}

void JobFlow::add_task(const KernelCall& call) {
  Planner& planner = job_.planner();
  if (!pass_step()) return planner.skip(call.plan), spend(1);
  const Index room = planner.window_free();
  port_.submitting = &call;
  // Waiting for several places, not one, spares a switch of stacks for each task.
  while (!planner.submit(call.plan)) wait_until([&] { return planner.window_free() >= job_.refill(); });
  spend(planner.window_free() == room ? 1 : kEffortOfATask);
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
    reads_.append(reinterpret_cast<const char*>(into.data()), into.size());
  }
  read_into_ = {};
  for (const std::byte byte : into) job_.planner().record(static_cast<std::uint64_t>(byte));
}

bool JobFlow::serve_read(const JobTask& task) {
  if (task.call.kernel != &read_kernel()) return task.call.kernel == &team_write_kernel();
  if (!read_into_.empty())
    std::memcpy(read_into_.data(), task.accesses[0].data + read_offset_, read_into_.size());
  read_into_ = {};
  return true;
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

void JobFlow::failed(Failure failure) { job_.fail(failure); }

}  // namespace tileyard
