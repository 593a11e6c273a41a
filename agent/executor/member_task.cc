#include "agent/executor/member_task.h"

#include <map>
#include <mutex>

#include "agent/host/task_host.h"
#include "agent/team/step.h"

namespace tileyard {
namespace {

std::vector<std::byte*> addresses_of(const PlannedArray& array) {
  std::vector<std::byte*> data(array.tile_rows * array.tile_cols);
  array.for_each_own([&](Index i, Index j) { data[array.tile_at(i, j)] = array.tiles()->at(i, j).data; });
  return data;
}

}  // namespace

const ty_kernel& MemberTask::kernel_of(const ty_step& step) {
  static std::mutex mutex;
  static std::map<std::string, ty_kernel, std::less<>> kernels;
  const std::string_view name = step.name;
  const std::scoped_lock lock(mutex);
  if (const auto found = kernels.find(name); found != kernels.end()) return found->second;
  // A signature's text must have a tile, but this kernel takes none.
  ty_kernel kernel("member(unused: in tile)", run);
  kernel.signature.name = name;
  kernel.signature.parameters.clear();
  kernel.tile_parameters.clear();
  for (const char c : name) kernel.id = kernel.id * 31 + static_cast<unsigned char>(c);
  return kernels.emplace(name, std::move(kernel)).first->second;
}

MemberTask::MemberTask(TeamPost& post, const ty_step& step, std::uint64_t hash)
    : post_(post), step_(step), digest_(hash) {
  for (const ty_step_array& named : std::span(step.arrays, step.count)) {
    auto& array = static_cast<PlannedArray&>(FlowArray::of(named.array));
    auto known = std::ranges::find(arrays_, &array, &StepArray::array);
    if (known == arrays_.end()) known = arrays_.insert(known, {&array, false, addresses_of(array)});
    known->written |= named.written != 0;
    digest_ = digest_ * 31 + static_cast<std::uint64_t>(array.id());
  }
}

KernelCall MemberTask::call(std::int32_t line) const {
  const ty_kernel& kernel = kernel_of(step_);
  return {kernel, {}, {kernel.id, {}, 0, kEveryAgent}, line, this};
}

int MemberTask::run(ty_task* task, const ty_argument* /*arguments*/) noexcept try {
  const auto& member = *static_cast<const MemberTask*>(TaskHost::of(task).call.context);
  run_member(member.post_, task, member.step_, member.arrays_, member.digest_);
  return 0;
} catch (...) {
  return detail::pass_exception(task, task->host->fail_task);
}

}  // namespace tileyard
