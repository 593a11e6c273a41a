#include "agent/simulation/subtask_meter.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "agent/host/host_table.h"

namespace tileyard {
namespace {

// From a spawn until another worker has woken and begun.
constexpr Nanoseconds kTimeToSteal = 20 * kMicrosecond;

}  // namespace

SubtaskMeter::SubtaskMeter() : ty_task{&table()} {}

const ty_host& SubtaskMeter::table() {
  static const ty_host host = [] {
    ty_host changed = host_table();
    changed.fail_task = [](ty_task*, std::int32_t, std::int64_t, const char*) { return 1; };
    changed.stopping = [](ty_task*) { return 0; };
    changed.spawn = [](ty_task* task, ty_group* group, ty_subtask_fn run, const void* closure,
                       std::int32_t bytes) {
      static_cast<SubtaskMeter*>(task)->spawn(*group, run, closure, bytes);
    };
    changed.join = [](ty_task* task, ty_group* group) { static_cast<SubtaskMeter*>(task)->join(*group); };
    return changed;
  }();
  return host;
}

// A group's first word holds the ideal time at which its last subtask ends.
void SubtaskMeter::spawn(ty_group& group, ty_subtask_fn run, const void* closure, std::int32_t bytes) {
  if (group.opaque[0] == 0 && open_groups_++ == 0) forked_ = now();
  const Nanoseconds begun = ideal_now();
  alignas(std::max_align_t) std::array<std::byte, TY_SUBTASK_BYTES> own{};
  std::memcpy(own.data(), closure, bytes);
  run(own.data());
  const Nanoseconds ended = ideal_now();
  group.opaque[0] = std::max(group.opaque[0], ended + kTimeToSteal);
  saved_ += ended - begun;
}

void SubtaskMeter::join(ty_group& group) {
  if (group.opaque[0] == 0) return;
  saved_ -= std::max<Nanoseconds>(std::exchange(group.opaque[0], 0) - ideal_now(), 0);
  if (--open_groups_ > 0) return;
  const auto phase = static_cast<double>(now() - forked_);
  shared_ += phase;
  squares_ += phase * phase;
}

SubtaskMeter::Reading SubtaskMeter::read() const {
  if (saved_ <= 0) return {};
  return {shared_ / static_cast<double>(now() - start_),
          shared_ / std::max(shared_ - static_cast<double>(saved_), 1.0), shared_ * shared_ / squares_};
}

}  // namespace tileyard
