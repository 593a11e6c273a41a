// A team step, as a job's program sees it: tasks that write the step's tiles, a fence, one task on every
// agent that runs its member, and another fence.
#include <absl/cleanup/cleanup.h>

#include "agent/executor/job.h"
#include "agent/team/step.h"

namespace tileyard {
namespace {

struct MemberCall {
  TeamPost& post;
  const ty_step& step;
  std::vector<StepArray> arrays;
  std::uint64_t digest;
};

int run_call(ty_task* task, const ty_argument* /*arguments*/) noexcept try {
  const MemberCall& call = *static_cast<const MemberCall*>(TaskHost::of(task).call.context);
  run_member(call.post, task, call.step, call.arrays, call.digest);
  return 0;
} catch (...) {
  return detail::pass_exception(task, task->host->fail_task);
}

// Traces and errors name a task by its kernel, so each step's name has one, for as long as the process.
const ty_kernel& member_kernel(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, ty_kernel, std::less<>> kernels;
  const std::scoped_lock lock(mutex);
  if (const auto found = kernels.find(name); found != kernels.end()) return found->second;
  ty_kernel kernel("member(unused: in tile)", run_call);
  kernel.signature.name = name;
  kernel.signature.parameters.clear();
  kernel.tile_parameters.clear();
  for (const char c : name) kernel.id = kernel.id * 31 + static_cast<unsigned char>(c);
  return kernels.emplace(name, std::move(kernel)).first->second;
}

}  // namespace

const ty_kernel& JobFlow::team_write_kernel() {
  static const ty_kernel kernel("team_write(A: inout tile)", nullptr);
  return kernel;
}

void JobFlow::team_step(const ty_step& step) {
  // It is all one step, so no checkpoint falls between the writes and the members that make them.
  const bool skipped = !pass_step();
  job_.planner().record(member_kernel(step.name).id);
  unbroken = true;
  const absl::Cleanup end_step = [this] { unbroken = false; };
  if (!skipped) wait_until([&] { return job_.planner().has_room_for(team_bytes(step)); });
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

  MemberCall call{job_.team(), step, {}, job_.planner().hash()};
  for (const ty_step_array& named : std::span(step.arrays, step.count)) {
    auto& array = static_cast<PlannedArray&>(FlowArray::of(named.array));
    auto known = std::ranges::find(call.arrays, &array, &StepArray::array);
    if (known == call.arrays.end()) {
      known = call.arrays.insert(known, {&array, false, {}});
      for (const TileState& tile : array.tiles) known->tiles.push_back(tile.data);
    }
    known->written |= named.written != 0;
    call.digest = call.digest * 31 + static_cast<std::uint64_t>(array.id());
  }
  const ty_kernel& kernel = member_kernel(step.name);
  add_task({kernel, {}, {kernel.id, {}, 0, kEveryAgent}, line(), &call});

  wait_regardless([&] { return job_.planner().running() == 0; });
  // A job that has stopped keeps the memory until it is retired, when no other member can be using it.
  if (fence() == 0) job_.team().memory().clear();
}

}  // namespace tileyard
