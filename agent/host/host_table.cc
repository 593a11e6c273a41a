#include "agent/host/host_table.h"

#include "agent/host/flow_host.h"
#include "agent/host/task_host.h"
#include "agent/pool/subtasks.h"
#include "agent/team/step.h"

struct ty_signal : tileyard::Parking::Signal {
  tileyard::Pool* pool = nullptr;
  bool external = false;
};

namespace tileyard {
namespace {

static_assert(sizeof(JoinCounter) <= sizeof(ty_group));
constexpr double kLongestWaitSeconds = 1e9;

JoinCounter& counter_of(ty_group* group) { return *reinterpret_cast<JoinCounter*>(group); }
const char* text_of(const char* text) { return text != nullptr ? text : ""; }

Reason reason_of(std::int32_t number) {
  const auto reason = static_cast<Reason>(number);
  const bool passed_on = reason == kPermissionDenied || reason == kDataLost || reason == kStaleSnapshot ||
                         reason == kDamagedSnapshot || reason == kDiskFailed || reason == kDamagedPage ||
                         reason == kResultIsScalar || reason == kNotSymmetric;
  return (number >= TY_FAILED && number <= TY_OUT_OF_MEMORY) || passed_on ? reason : Reason::failed;
}

int fail_for_waiting(TaskHost& task) {
  return task.fail(Reason::failed, 0,
                   concat("more than ", Pool::kMaxWaiting, " tasks and subtasks wait at once on one agent"));
}

void spawn_subtask(ty_task* raw, ty_group* group, ty_subtask_fn run, const void* closure,
                   std::int32_t bytes) {
  TaskHost& task = TaskHost::of(raw);
  if (task.inspecting || bytes < 0 || bytes > TY_SUBTASK_BYTES) {
    task.fail(
        Reason::failed, 0,
        concat("only a running kernel can spawn, with a closure of at most ", TY_SUBTASK_BYTES, " bytes"));
  } else if (task.ground.pool == nullptr) {
    run(const_cast<void*>(closure));
  } else if (!spawn(*task.ground.pool, counter_of(group), run,
                    {static_cast<const std::byte*>(closure), static_cast<std::size_t>(bytes)})) {
    fail_for_waiting(task);
  }
}

int wait_for_signal(ty_task* raw, ty_signal* signal, double seconds) {
  TaskHost& task = TaskHost::of(raw);
  TaskGround& ground = task.ground;
  if (task.inspecting) return task.fail(Reason::failed, 0, "only a running kernel can wait");
  if (!signal->set) {
    if (!ground.pool->can_suspend()) return fail_for_waiting(task);
    const int outside = signal->external || seconds >= 0 ? 1 : 0;
    const Nanoseconds deadline =
        seconds >= 0 ? now() + static_cast<Nanoseconds>(std::min(seconds, kLongestWaitSeconds) * kSecond)
                     : kNever;
    ground.outside_waits += outside;
    ground.pool->parking().wait(*signal, deadline, ground.stopping);
    ground.outside_waits -= outside;
  }
  return ground.stopping ? 1 : 0;
}

const char* field_at(const ty_record* record, std::int32_t position, ty_value* value) {
  if (position < 0 || position >= std::ssize(record->fields)) return nullptr;
  *value = record->fields[position].second.raw();
  return record->fields[position].first.c_str();
}

std::span<const ty_value> span_of(const ty_value* values, std::int32_t count) {
  return {values, static_cast<std::size_t>(std::max(count, 0))};
}

const ty_team_host kTeamTable =
    team_table([](ty_flow* flow) { return FlowHost::of(flow).agents(); },
               [](ty_flow* flow, const ty_step* step) { return FlowHost::of(flow).run_team(*step); });

constexpr ty_host kTable = {
    .version = TY_ABI_VERSION,
    .size = sizeof(ty_host),
    .add_kernel =
        [](ty_registry* registry, const char* signature, const char* summary, ty_kernel_fn run,
           ty_inspect_fn inspect) { return registry->add_kernel(signature, summary, run, inspect); },
    .add_routine = [](ty_registry* registry, const char* signature, const char* summary,
                      ty_routine_fn run) { return registry->add_routine(signature, summary, run); },

    .fail_task =
        [](ty_task* task, std::int32_t reason, Index index, const char* message) {
          return TaskHost::of(task).fail(reason_of(reason), index, text_of(message));
        },
    .stopping =
        [](ty_task* task) {
          return TaskHost::of(task).ground.stopping.load(std::memory_order_relaxed) ? 1 : 0;
        },
    .spawn = spawn_subtask,
    .join =
        [](ty_task* task, ty_group* group) {
          const TaskHost& host = TaskHost::of(task);
          if (!host.inspecting && host.ground.pool != nullptr) join(*host.ground.pool, counter_of(group));
        },
    .signal_create =
        [](ty_task* task, std::int32_t external) {
          return new ty_signal{{}, TaskHost::of(task).ground.pool, external != 0};
        },
    .signal_set =
        [](ty_signal* signal) {
          if (signal->pool != nullptr) signal->pool->parking().set(*signal);
        },
    .signal_wait = wait_for_signal,
    .signal_destroy = [](ty_signal* signal) { delete signal; },

    .fail_flow =
        [](ty_flow* flow, std::int32_t reason, Index index, const char* message) {
          return FlowHost::of(flow).fail(reason_of(reason), index, text_of(message));
        },
    .find_kernel = [](ty_flow* flow,
                      const char* name) { return FlowHost::of(flow).find_kernel(text_of(name)); },
    .call =
        [](ty_flow* flow, const ty_kernel* kernel, const ty_value* arguments, std::int32_t count,
           const ty_call_options* options) {
          return FlowHost::of(flow).call(kernel, span_of(arguments, count), options);
        },
    .invoke =
        [](ty_flow* flow, const char* routine, const ty_value* arguments, const char* const* names,
           std::int32_t count, ty_value* result) {
          return FlowHost::of(flow).invoke(text_of(routine), span_of(arguments, count), names, *result);
        },
    .create = [](ty_flow* flow, const ty_array* request,
                 const ty_array** array) { return FlowHost::of(flow).create(*request, *array); },
    .relabel =
        [](ty_flow* flow, const ty_array* array, std::int32_t structure, std::int32_t dimensions,
           const char* name) {
          return FlowHost::of(flow).relabel(FlowArray::of(array), static_cast<Structure>(structure),
                                            dimensions, name);
        },
    .retain = [](ty_flow* flow, const ty_value* value) { FlowHost::of(flow).retain(*value); },
    .release = [](ty_flow* flow, const ty_value* value) { FlowHost::of(flow).release(*value); },
    .read =
        [](ty_flow* flow, const ty_array* array, Index row, Index col, Index count, void* elements) {
          return FlowHost::of(flow).read(FlowArray::of(array), row, col, count, elements);
        },
    .fence = [](ty_flow* flow) { return FlowHost::of(flow).fence(); },
    .report = [](ty_flow* flow, const char* name,
                 const ty_value* value) { return FlowHost::of(flow).report(text_of(name), *value); },
    .record_create = [](ty_flow* flow,
                        const char* kind) { return FlowHost::of(flow).create_record(text_of(kind)); },
    .record_kind = [](const ty_record* record) { return record->kind.c_str(); },
    .record_set =
        [](ty_flow* flow, ty_record* record, const char* name, const ty_value* value) {
          return FlowHost::of(flow).set_field(*record, text_of(name), *value);
        },
    .record_field = field_at,
    .input_file =
        [](ty_flow* flow, const char* path, const char** resolved, Index* bytes) {
          return FlowHost::of(flow).input_file(text_of(path), *resolved, *bytes);
        },
    .team = &kTeamTable,
    .call_each =
        [](ty_flow* flow, const ty_kernel* kernel, const ty_value* arguments, std::int32_t count,
           const ty_call_options* options, const ty_loop* loop) {
          return FlowHost::of(flow).call_each(kernel, span_of(arguments, count), options, *loop);
        },
    .view = [](ty_flow* flow, const ty_tile_range* tiles,
               const ty_array** view) { return FlowHost::of(flow).view(*tiles, *view); },
    .remember = [](ty_flow* flow, Index* number) { return FlowHost::of(flow).remember(*number); },
    .cache_bytes = [](ty_flow* flow) { return FlowHost::of(flow).cache_bytes; },
    .resize = [](ty_task* task, const ty_tile* tile,
                 Index bytes) { return TaskHost::of(task).resize(*tile, bytes); },
};

}  // namespace

const ty_host& host_table() { return kTable; }

}  // namespace tileyard
