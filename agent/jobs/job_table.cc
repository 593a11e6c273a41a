#include "agent/jobs/job_table.h"

#include "agent/jobs/job_messages.h"
#include "core/workflow/messages.h"

namespace tileyard {
namespace {

using Message = internal::DaemonMessage;
constexpr int kStorageShift = 20;
// One job's scalars add at most 2 MB to this, and the daemon takes 4 MiB.
constexpr std::size_t kHeartbeatBytes = std::size_t{1} << 20;

// An output that lives in an input's tiles keeps their storage. The rest is numbered in the order of the
// outputs.
std::map<FlowArray*, StorageId> storage_of_arrays(std::int64_t job, const WorkflowHost& workflow) {
  std::map<FlowArray*, StorageId> storage;
  for (const auto& [id, array] : workflow.inputs()) storage.emplace(array, id);
  std::uint64_t last = static_cast<std::uint64_t>(job) << kStorageShift;
  for (const WorkflowHost::Output& output : workflow.outputs()) {
    for (const auto& [field, array] : output.arrays) {
      if (!storage.contains(array)) storage.emplace(array, StorageId{++last});
    }
  }
  return storage;
}

void add_results(std::int64_t job, const WorkflowHost& workflow, internal::JobReport& report) {
  for (const auto& [id, array] : workflow.inputs()) {
    if (array->written) report.add_written(static_cast<std::uint64_t>(id));
  }
  report.mutable_consumed()->Assign(workflow.consumed().begin(), workflow.consumed().end());
  if (!report.finished()) return;
  const std::map<FlowArray*, StorageId> storage = storage_of_arrays(job, workflow);
  for (const WorkflowHost::Output& output : workflow.outputs()) {
    internal::StoredValue& value = (*report.mutable_outputs())[output.key];
    value.set_record_kind(printable(output.record_kind));
    for (const auto& [field, array] : output.arrays) {
      internal::StoredArray& stored =
          field.empty() ? *value.mutable_array() : (*value.mutable_arrays())[printable(field)];
      stored.set_storage(static_cast<std::uint64_t>(storage.at(array)));
      *stored.mutable_layout() = to_message(*array);
    }
    for (const auto& [field, scalar] : output.scalars)
      (*value.mutable_scalars())[printable(field)] = scalar_message(scalar);
  }
}

}  // namespace

void JobTable::handle(Message& message, Nanoseconds clock_offset) {
  switch (message.kind_case()) {
    case Message::kSurvey:
      return surveys_.add(message.survey());
    case Message::kStartJob:
      return start(*message.mutable_start_job(), clock_offset);
    case Message::kStopJob:
      return stop(message.stop_job().job());
    case Message::kRetireJob:
      return retire(message.retire_job());
    case Message::kHold:
      return hold(message.hold().job());
    case Message::kDropArray:
      return executor_.store().drop(StorageId{message.drop_array().storage()});
    case Message::kBatch:
      if (const auto entry = find(message.batch().job())) {
        entry->job->post(
            [workflow = entry->workflow.get(), batch = std::move(*message.mutable_batch())]() mutable {
              workflow->add_batch(std::move(batch));
            });
      }
      return;
    case Message::kSteer:
      if (const auto entry = find(message.steer().job())) {
        entry->job->post(
            [workflow = entry->workflow.get(), steer = message.steer()] { workflow->steer(steer); });
      }
      return;
    default:
      return;
  }
}

void JobTable::start(internal::StartJob& start, Nanoseconds clock_offset) {
  const std::int64_t id = start.submission().job();
  const auto workflow =
      std::make_shared<WorkflowHost>(setting_, std::move(*start.mutable_submission()), &executor_.store());
  workflow->putting_out = [](const std::string& /*key*/, bool /*whole*/, FlowArray& array) {
    static_cast<PlannedArray&>(array).kept = true;
  };
  workflow->batch_taken = [this, id] {
    internal::AgentMessage message;
    message.mutable_batch_taken()->set_job(id);
    send_(std::move(message));
  };

  JobSpec spec{start.run(),
               {executor_.default_window(), start.array_bytes(), start.copy_bytes()},
               start.priority(),
               start.trace()};
  // The table keeps the workflow until the job is retired, after which none of these is called.
  spec.program = [&workflow = *workflow](JobFlow& flow) { workflow.run(flow); };
  spec.failed = [this, id](const Failure& failure) {
    internal::AgentMessage message;
    message.mutable_job_failure()->set_job(id);
    *message.mutable_job_failure()->mutable_error() = to_message(failure);
    send_(std::move(message));
  };
  spec.quiet = [this, id, &workflow = *workflow, trace = start.trace(),
                origin = start.daemon_nanoseconds() + clock_offset](Job& job, const JobProgress& progress,
                                                                    bool finished) {
    for (v1::TraceChunk& chunk :
         trace ? take_trace(job, executor_.self(), origin) : std::vector<v1::TraceChunk>()) {
      internal::AgentMessage message;
      message.mutable_job_trace()->set_job(id);
      *message.mutable_job_trace()->mutable_chunk() = std::move(chunk);
      send_(std::move(message));
    }
    internal::AgentMessage message;
    internal::JobReport& report = *message.mutable_job_report();
    *report.mutable_progress() = to_message(id, progress, executor_.self());
    report.set_finished(finished);
    add_results(id, workflow, report);
    send_(std::move(message));
  };

  Entry entry{start.run(), workflow, executor_.start(std::move(spec))};
  const std::scoped_lock lock(mutex_);
  jobs_.emplace(id, std::move(entry));
}

void JobTable::stop(std::int64_t id) {
  if (const auto entry = find(id)) entry->job->cancel();
  surveys_.stop(id);
}

void JobTable::hold(std::int64_t id) {
  const auto answer = [this, id](Index iterations, bool ended) {
    internal::AgentMessage message;
    message.mutable_held()->set_job(id);
    message.mutable_held()->set_iterations(iterations);
    message.mutable_held()->set_ended(ended);
    send_(std::move(message));
  };
  const auto entry = find(id);
  if (!entry) return answer(0, true);
  entry->job->post([answer, workflow = entry->workflow.get()] {
    workflow->hold();
    answer(workflow->iterations(), workflow->ended());
  });
}

void JobTable::retire(const internal::RetireJob& retire) {
  const auto entry = find(retire.job());
  if (!entry) return;
  const JobProgress progress = entry->job->progress();
  executor_.retire(entry->run, [&] {
    if (retire.commit()) {
      for (const auto& [array, id] : storage_of_arrays(retire.job(), *entry->workflow)) {
        auto& planned = static_cast<PlannedArray&>(*array);
        if (planned.borrowed) continue;
        executor_.store().put(id, std::make_shared<StoredTiles>(executor_.partition(), planned.layout(),
                                                                Planner::take_tiles(planned)));
      }
    }
  });
  const std::scoped_lock lock(mutex_);
  jobs_.erase(retire.job());
  retired_tasks_ += progress.tasks;
  retired_fabric_bytes_ += progress.fabric_bytes;
}

std::optional<JobTable::Entry> JobTable::find(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<internal::Heartbeat> JobTable::heartbeats() {
  std::vector<internal::Heartbeat> parts(1);
  std::size_t bytes = 0;
  v1::Agent load;
  std::vector<std::pair<std::int64_t, std::shared_ptr<Job>>> jobs;  // not their workflows, which pin inputs
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, entry] : jobs_) jobs.emplace_back(id, entry.job);
    load.set_tasks(retired_tasks_);
    load.set_fabric_bytes(retired_fabric_bytes_);
  }
  for (const auto& [id, job] : jobs) {
    const JobProgress progress = job->progress();
    if (bytes > kHeartbeatBytes) parts.emplace_back(), bytes = 0;
    bytes += (*parts.back().add_jobs() = to_message(id, progress, executor_.self())).ByteSizeLong();
    load.set_tasks(load.tasks() + progress.tasks);
    load.set_fabric_bytes(load.fabric_bytes() + progress.fabric_bytes);
  }
  load.set_memory_used(executor_.partition().used());
  load.set_busy_seconds(static_cast<double>(executor_.pool().busy()) / kSecond);
  for (internal::Heartbeat& part : parts) *part.mutable_load() = load;
  return parts;
}

bool JobTable::empty() const {
  const std::scoped_lock lock(mutex_);
  return jobs_.empty();
}

void JobTable::remove_unfinished_files() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, entry] : jobs_) entry.workflow->files().remove_unfinished();
}

}  // namespace tileyard
