#include "agent/jobs/job_table.h"

#include "agent/jobs/job_messages.h"
#include "agent/jobs/job_results.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

using Message = internal::DaemonMessage;
// One job's scalars add at most 2 MB to this, and the daemon takes 4 MiB.
constexpr std::size_t kHeartbeatBytes = std::size_t{1} << 20;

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
      return drop(message.drop_array());
    case Message::kChecksumFiles:
      return checksums_.add(message.checksum_files());
    case Message::kBatch:
      return add_batch(*message.mutable_batch());
    case Message::kSteer:
      return steer(message.steer());
    case Message::kPause:
      return pause(message.pause().job(), true);
    case Message::kProceed:
      return pause(message.proceed().job(), false);
    case Message::kSaveJob:
      return save(message.save_job());
    case Message::kSaveArrays:
      return disk_.save(message.save_arrays());
    case Message::kLoadArrays:
      return disk_.load(message.load_arrays());
    default:
      return;
  }
}

void JobTable::start(internal::StartJob& start, Nanoseconds clock_offset) {
  const std::int64_t id = start.submission().job();
  const auto workflow =
      std::make_shared<WorkflowHost>(setting_, std::move(*start.mutable_submission()), &executor_);
  workflow->putting_out = [](const std::string& /*key*/, bool /*whole*/, FlowArray& array) {
    static_cast<PlannedArray&>(array).kept = true;
  };
  workflow->batch_taken = [this, id] {
    internal::AgentMessage message;
    message.mutable_batch_taken()->set_job(id);
    send_(std::move(message));
  };
  workflow->input_files().summed = [this, id](const std::string& path, const FileMark& part) {
    tell(id, checksums_message(id, path, part));
  };
  for (const internal::Steer& steer : start.steers()) workflow->steer(steer);
  const auto checkpoints = std::make_shared<JobCheckpoints>(
      *workflow, reads_, start.run(), std::vector(start.snapshot().begin(), start.snapshot().end()));

  JobSpec spec{start.run(),
               {executor_.default_window(), start.array_bytes(), start.copy_bytes(), executor_.pool().size(),
                start.pin_bytes(), start.served_bytes(), start.most_bytes()},
               start.priority(),
               start.trace()};
  // The table keeps the workflow until the job is retired, after which none of these is called.
  spec.program = [&checkpoints = *checkpoints](JobFlow& flow) { checkpoints.run(flow); };
  spec.id = id;
  spec.inputs = workflow->input_tiles();
  spec.team_bytes = start.team_bytes();
  if (setting_.checkpoints) spec.window_of_long_tasks = kTuning.window_of_long_tasks(executor_.pool().size());
  spec.records_reads = setting_.checkpoints;
  spec.failed = [this, id](const Failure& failure) {
    if (failure.reason == kDamagedPage) places_.tell();
    tell(id, failure_message(id, failure));
  };
  spec.quiet = [this, id, &workflow = *workflow, trace = start.trace(),
                origin = start.daemon_nanoseconds() + clock_offset](Job& job, const JobProgress& progress,
                                                                    bool finished) {
    for (v1::TraceChunk& chunk :
         trace ? take_trace(job, executor_.self(), origin) : std::vector<v1::TraceChunk>()) {
      internal::AgentMessage message;
      message.mutable_job_trace()->set_job(id);
      *message.mutable_job_trace()->mutable_chunk() = std::move(chunk);
      tell(id, std::move(message));
    }
    internal::AgentMessage message;
    internal::JobReport& report = *message.mutable_job_report();
    *report.mutable_progress() = to_message(id, progress, executor_.self());
    report.set_finished(finished);
    report.set_used_plugins(job.flow().used_plugins);
    report.set_used_team(job.flow().used_team);
    add_results(workflow, report);
    tell(id, std::move(message));
  };

  last_run_ = start.run();
  Entry entry{start.run(), workflow, nullptr, checkpoints, {}};
  entry.standing.set_job(id);
  entry.standing.set_batches(workflow->mark().batches);
  entry.job = executor_.start(std::move(spec));
  const std::scoped_lock lock(mutex_);
  jobs_.emplace(id, std::move(entry));
}

void JobTable::stop(std::int64_t id) {
  if (const Entry* entry = find(id)) entry->job->cancel();
  surveys_.stop(id);
  checksums_.stop(id);
}

void JobTable::drop(const internal::DropArray& drop) {
  KeptArrays& kept = executor_.kept();
  if (drop.heir() != 0) kept.put(StorageId{drop.heir()}, kept.find(StorageId{drop.storage()}));
  kept.drop(StorageId{drop.storage()});
  places_.note_arrays();
}

void JobTable::hold(std::int64_t id) {
  const auto answer = [this, id](Index iterations, bool ended) {
    internal::AgentMessage message;
    message.mutable_held()->set_job(id);
    message.mutable_held()->set_iterations(iterations);
    message.mutable_held()->set_ended(ended);
    send_(std::move(message));
  };
  Entry* entry = find(id);
  if (entry == nullptr) return answer(0, true);
  entry->standing.set_held(true);
  entry->job->post([answer, workflow = entry->workflow.get()] {
    workflow->hold();
    answer(workflow->iterations(), workflow->ended());
  });
}

void JobTable::steer(const internal::Steer& steer) {
  Entry* entry = find(steer.job());
  if (entry == nullptr) return;
  entry->standing.set_held(false);
  entry->job->post([workflow = entry->workflow.get(), steer] { workflow->steer(steer); });
}

void JobTable::add_batch(internal::Batch& batch) {
  Entry* entry = find(batch.job());
  if (entry == nullptr) return;
  entry->standing.set_batches(entry->standing.batches() + 1);
  entry->standing.set_closed(batch.last());
  entry->job->post([workflow = entry->workflow.get(), batch = std::move(batch)]() mutable {
    workflow->add_batch(std::move(batch));
  });
}

void JobTable::pause(std::int64_t id, bool paused) {
  const auto answer = [this, id, paused](std::uint64_t steps) {
    internal::AgentMessage message;
    message.mutable_paused()->set_job(id);
    message.mutable_paused()->set_steps(steps);
    if (paused) send_(std::move(message));
  };
  Entry* entry = find(id);
  if (entry == nullptr) return answer(0);
  entry->standing.set_paused(paused);
  entry->job->post([answer, paused, &flow = entry->job->flow()] {
    flow.stops().pause(paused);
    answer(flow.steps());
  });
}

void JobTable::save(const internal::SaveJob& request) {
  Entry* entry = find(request.job());
  if (entry == nullptr) return send_(ended_before_snapshot(request.request()));
  entry->standing.set_paused(false);
  entry->checkpoints->save(*entry->job, request, send_);
}

void JobTable::retire(const internal::RetireJob& retire) {
  Entry* entry = find(retire.job());
  if (entry == nullptr) return;
  const JobProgress progress = entry->job->progress();
  executor_.retire(entry->run, [&] {
    if (retire.commit()) {
      for (const auto& [array, id] : storage_of_arrays(*entry->workflow, retire.keep_file_outputs())) {
        auto& planned = static_cast<PlannedArray&>(*array);
        if (planned.borrowed) continue;
        executor_.store().let_go(*planned.tiles());
        executor_.kept().put(id, planned.tiles());
        places_.note_arrays();
      }
    }
  });
  const std::scoped_lock lock(mutex_);
  jobs_.erase(retire.job());
  told_.erase(retire.job());
  retired_tasks_ += progress.tasks;
  retired_fabric_bytes_ += progress.fabric_bytes;
}

JobTable::Entry* JobTable::find(std::int64_t id) {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

void JobTable::tell(std::int64_t id, internal::AgentMessage message) {
  const std::scoped_lock lock(mutex_);
  if (setting_.checkpoints) told_[id].push_back(message);
  if (connected_) send_(std::move(message));
}

std::optional<internal::Standing> JobTable::leave() {
  surveys_.abandon_all();
  checksums_.abandon_all();
  if (!disk_.finish()) return std::nullopt;
  internal::Standing standing;
  standing.set_last_run(last_run_);
  executor_.kept().for_each(
      [&](StorageId id, const TileSet&) { standing.add_storages(static_cast<std::uint64_t>(id)); });
  const std::scoped_lock lock(mutex_);
  connected_ = false;
  for (const auto& [id, entry] : jobs_) {
    internal::JobStanding& job = *standing.add_jobs() = entry.standing;
    job.set_paused(job.paused() || entry.checkpoints->saving());
  }
  return standing;
}

void JobTable::rejoin() {
  places_.tell_again();
  const std::scoped_lock lock(mutex_);
  connected_ = true;
  for (const auto& [id, messages] : told_) {
    for (const internal::AgentMessage& message : messages) send_(message);
  }
}

std::vector<internal::Heartbeat> JobTable::heartbeats() {
  places_.tell();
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
    if (bytes > kHeartbeatBytes) {
      parts.emplace_back();
      bytes = 0;
    }
    bytes += (*parts.back().add_jobs() = to_message(id, progress, executor_.self())).ByteSizeLong();
    load.set_tasks(load.tasks() + progress.tasks);
    load.set_fabric_bytes(load.fabric_bytes() + progress.fabric_bytes);
  }
  const TileStore::Totals totals = executor_.store().totals();
  load.set_memory_used(totals.used);
  load.set_disk_used(totals.disk_used);
  load.set_disk_read_bytes(totals.read_bytes);
  load.set_disk_written_bytes(totals.written_bytes);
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
