// What a job keeps so as to outlive an epoch or a daemon, and what it leaves so as to be repeated.
#include "daemon/journal/stored_value.h"
#include "daemon/state/job_run.h"

namespace tileyard {
namespace {

constexpr int kPatiencesForClient = 3;

}  // namespace

CheckedWorkflow CheckedWorkflow::restore(const stored::Request& request,
                                         const Catalogue::Versions& versions) {
  auto submission = std::make_unique<internal::Submission>();
  submission->set_job(request.description().id());
  *submission->mutable_workflow() = request.workflow();
  submission->set_streamed(request.streamed());
  return {std::move(submission), nullptr, Inputs::restore(request, versions)};
}

JobRun::JobRun(Resources& resources, const stored::Request& request, stored::Progress progress,
               const Catalogue::Versions& versions, v1::Job& description, Wake wake)
    : resources_(resources),
      description_(description),
      wake_(std::move(wake)),
      trace_(request.trace()),
      submitted_(resources.strand.now()),
      workflow_(CheckedWorkflow::restore(request, versions)),
      effects_(resources.catalogue, request, versions),
      progress_(std::move(progress)),
      inherited_(resources.settings.start != Settings::Start::restart || progress_.paused()),
      snapshot_files_(resources.archive.keep(progress_.snapshot().files())),
      snapshot_inherited_(inherited_) {
  if (progress_.has_placement()) description_ = progress_.placement().description();
  description_.set_restarts(progress_.restarts());
  if (progress_.has_stop()) stop_reason_ = as_status(progress_.stop());
  open_history();
  if (resources.settings.start != Settings::Start::restart)
    progress_.set_paused(resources.settings.start == Settings::Start::reopen);
  mark_paused();
  mark_writing(progress_.has_placement());
  if (feed_ && !feed_->closed())
    await_client(!request.request_id().empty() && resources.settings.start == Settings::Start::restart);
}

void JobRun::await_client(bool can_return) {
  const auto give_up = [this](std::string_view more) {
    stop(failure(v1::Error::DATA_LOST, "the daemon went away before job ", description_.id(),
                 " had been sent its last task", more, ": submit it again"));
  };
  if (!can_return) return give_up("");
  awaiting_client_ =
      resources_.strand.after(kPatiencesForClient * resources_.settings.patience, [this, give_up] {
        awaiting_client_ = {};
        give_up(", and its client has not sent the stream again");
      });
}

void JobRun::open_history() {
  progress_.set_job(description_.id());
  row_.emplace(resources_.ledger, "progress", description_.id(),
               [this](stored::Row& row) { *row.mutable_progress() = progress_; });
  files_ = std::make_unique<JobFiles>(resources_, progress_, *row_, wake_);
  if (!workflow_.submission->streamed()) return;
  feed_.emplace(std::make_shared<SpoolFile>(resources_.archive, description_.id(), progress_.batches()),
                progress_.batches() > 0, wake_);
}

void JobRun::record(stored::Request& request) const {
  *request.mutable_workflow() = workflow();
  request.set_streamed(workflow_.submission->streamed());
  workflow_.inputs.record(request);
  effects_.record(request);
}

// While the job is not running, only what its snapshot holds differs from the origin.
void JobRun::mark_writing(bool running) {
  writing_ = {};
  StorageList storages = workflow_.inputs.storages(&effects_.exclusive());
  if (!running)
    std::erase_if(storages,
                  [held = in_snapshot()](const auto& storage) { return !held.contains(storage->id); });
  for (const auto& storage : storages) storage->writing = true;
  writing_ = Handle([storages] {
    for (const auto& storage : storages) storage->writing = false;
  });
}

const stored::Snapshot& JobRun::snapshot() const {
  return progress_.snapshot().stale() ? stored::Snapshot::default_instance() : progress_.snapshot();
}

std::set<std::uint64_t> JobRun::in_snapshot() const {
  return {snapshot().written().begin(), snapshot().written().end()};
}

std::string JobRun::input_at_risk() const {
  const auto at_risk = [held = in_snapshot()](const auto& storage) {
    return storage->writing && storage->origin->lost() && !held.contains(storage->id);
  };
  for (const std::string& name : placed() ? effects_.exclusive() : std::set<std::string>()) {
    const std::set<std::string> only{name};
    if (std::ranges::any_of(workflow_.inputs.storages(&only), at_risk)) return name;
  }
  return "";
}

std::set<std::uint64_t> JobRun::written() const {
  std::set<std::uint64_t> written = in_snapshot();
  if (execution_) written.insert(execution_->written().begin(), execution_->written().end());
  return written;
}

void JobRun::leave_agents() {
  if (progress_.has_placement()) progress_.set_restarts(progress_.restarts() + 1);
  progress_.set_regrouped(true);
  start_over();
}

bool JobRun::can_go_on(const internal::JobStanding& standing) const {
  return !standing.paused() && (!feed_ || !feed_->closed() || standing.closed());
}

void JobRun::go_on(const internal::JobStanding& standing) {
  residence_ = std::make_unique<Residence>(resources_, workflow_.inputs.storages());
  residence_->move_in();
  workflow_.inputs.fill(*workflow_.submission).IgnoreError();  // the last daemon could
  const auto& bytes = progress_.placement().bytes();
  reserved_ = resources_.admission.charge({bytes.begin(), bytes.end()});
  begin_execution();
  phase_ = Phase::running;
  if (feed_) {
    feed_->rewind(standing.batches());
    execution_->set_stream_open(!standing.closed());
  }
  if (standing.held()) {
    internal::DaemonMessage message;
    *message.mutable_steer() = to_message(
        description_.id(), progress_.steers().empty() ? stored::Steer() : *progress_.steers().rbegin());
    resources_.links.broadcast(message);
  }
  if (!stop_reason_.ok()) execution_->stop(stop_reason_);
}

void JobRun::begin_execution() {
  safe_since_ = resources_.strand.now();
  work_ = resources_.admission.note_work();
  execution_ =
      std::make_unique<Execution>(resources_, description_.id(), wake_, [this](const stored::Steer& steer) {
        *progress_.add_steers() = steer;
        row_->touch();
      });
  for (const stored::Steer& steer : progress_.steers()) execution_->steering().not_before(steer.iteration());
}

void JobRun::note_crash(std::int64_t epoch, const absl::Status& error) {
  Crashes crashes{progress_.crashes(), progress_.crash_epoch()};
  if (crashes.add(epoch)) stop(error);
  progress_.set_crashes(crashes.count);
  progress_.set_crash_epoch(crashes.epoch);
  row_->touch();
}

std::int64_t JobRun::begin_snapshot() {
  execution_->set_saving(true);
  return std::exchange(snapshot_base_, 0);
}

void JobRun::end_snapshot(const DiskRequest* request) {
  execution_->set_saving(false);
  if (execution_->quiet()) wake_();
  if (request == nullptr) return;
  const internal::DiskResult& result = request->result();
  stored::Snapshot& snapshot = *progress_.mutable_snapshot();
  *snapshot.mutable_files() = Archive::describe(result.files(), false, result.bytes());
  *snapshot.mutable_written() = result.written();
  snapshot.set_batches(result.batches());
  snapshot.clear_stale();
  *snapshot.mutable_code() = resources_.membership.code();
  if (!result.used_plugins()) snapshot.mutable_code()->clear_plugins();
  safe_since_ = resources_.strand.now();
  snapshot_files_ = resources_.archive.keep(snapshot.files());
  snapshot_base_ = request->id();
  snapshot_inherited_ = false;
  row_->touch();
}

// The job becomes the origin of all that it has made or changed.
void JobRun::leave_recipe() {
  const std::set<std::uint64_t> changed = written();
  const auto keeps = [](const auto& output) { return !output.second.keep().empty(); };
  if (changed.empty() && unwritten_.ok() &&
      std::none_of(workflow().outputs().begin(), workflow().outputs().end(), keeps))
    return;
  stored::Origin record;
  stored::Recipe& recipe = *record.mutable_job();
  std::map<std::uint64_t, std::shared_ptr<Storage>> made;
  for (const auto& storage : residence_->storages()) {
    (*recipe.mutable_origins())[storage->id] = storage->origin->number();
    if (changed.contains(storage->id)) made[storage->id] = storage;
  }
  for (const auto& [key, contents] : outputs_) {
    for (const auto& storage : contents->storages) made[storage->id] = storage;
  }
  for (const auto& [id, storage] : made) *record.add_arrays() = storage->tiles();
  recipe.set_job(description_.id());
  *recipe.mutable_workflow() = workflow();
  for (const auto& [use, value] : workflow_.submission->inputs())
    (*recipe.mutable_inputs())[use] = to_stored(value);
  *recipe.mutable_files() = files_->marks();
  if (execution_->report().replaced_input()) *recipe.mutable_input_links() = progress_.input_links();
  *recipe.mutable_code() = execution_->code();
  recipe.set_keep_file_outputs(!unwritten_.ok());
  const auto& since = progress_.restarts() > 0 ? description_.create_time() : description_.start_time();
  recipe.set_seconds(seconds_of(wall_time()) - seconds_of(since));
  *recipe.mutable_steers() = progress_.steers();
  const bool spooled = feed_ && feed_->closed();
  if (spooled) *recipe.mutable_batches() = feed_->file()->describe();
  if (feed_ && !spooled) record.set_lost("the daemon went away before it had kept all tasks of a stream");
  const auto origin = resources_.lineage.add(std::move(record), spooled ? feed_->file() : nullptr);
  for (const auto& [id, storage] : made) resources_.storages.set_origin(*storage, origin);
}

}  // namespace tileyard
