// Submitting jobs, and changing their course.

#include "core/workflow/messages.h"
#include "daemon/api/handler.h"
#include "daemon/calls/failure.h"
#include "daemon/execution/steering.h"
#include "daemon/execution/survey.h"
#include "daemon/memory/storage.h"
#include "daemon/submissions/checked_workflow.h"

namespace tileyard {
namespace {

// A call that submits a job, and tells its client nothing before the submission is on disk, with the
// checksums of its files.
template <class R>
class Submitting : public HandlerOf<R> {
 public:
  using HandlerOf<R>::HandlerOf;

 protected:
  // False if it was refused. Otherwise a wake follows when it is `acknowledged`.
  bool submit(v1::SubmitJobRequest request, bool streamed) {
    retried_ = this->cluster().jobs().retried(request) != nullptr;
    const auto job = this->cluster().jobs().submit(std::move(request), streamed);
    if (this->refused(job.status())) return false;
    job_ = *job;
    this->wake()();  // after the job has found out what it waits for
    return true;
  }
  bool acknowledged() {
    if (acknowledged_ || syncing_) return acknowledged_;
    if (!job_->finished() && !job_->run->knows_files()) {
      job_->changed.wait(this->wake());
      return false;
    }
    acknowledged_ = !this->cluster().journal().enabled() || !this->cluster().membership().error().ok();
    if (acknowledged_) return true;
    syncing_ = this->cluster().journal().when_synced([this](const absl::Status& status) {
      acknowledged_ = true;
      this->wake()();
      if (status.ok() || job_->finished()) return;
      if (!retried_) job_->run->stop(status);
      this->finish(status);
    });
    return false;
  }
  // Whether an earlier call had submitted the job.
  bool retried() const { return retried_; }

  std::shared_ptr<Job> job_;

 private:
  bool acknowledged_ = false;
  bool retried_ = false;
  Handle syncing_;
};

class SubmitJob : public Submitting<v1::SubmitJobRequest> {
 public:
  using Submitting::Submitting;

 private:
  void take(Request& request) override {
    wait_ = request.wait();
    submit(std::move(request), false);
  }

  void look() override {
    if (!acknowledged()) return;
    if (job_->finished()) return reply(job_->describe(true));
    if (!wait_) return reply_at_once(job_->describe(true));
    if (!refused(job_->check_not_paused())) job_->changed.wait(wake());
  }

  bool wait_ = false;
};

class EstimateJob : public HandlerOf<v1::EstimateJobRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    auto checked = CheckedWorkflow::check(cluster().membership(), cluster().arrays(),
                                          std::move(*request.mutable_workflow()), false);
    if (refused(checked.status())) return;
    workflow_ = *std::move(checked);
    workflow_.submission->set_job(cluster().record().next_number());
    look();
  }

  void look() override {
    if (cluster_lost()) return;
    if (survey_ && epochs_ended_ != cluster().membership().epochs_ended()) {
      survey_ = nullptr;
      if (workflow_.submission->restarted())
        return finish(failure(v1::Error::FAILED,
                              "the cluster regrouped twice during the estimate, as when a routine crashes"));
      workflow_.submission->set_restarted(true);
    }
    if (!cluster().membership().ready()) return;
    if (!survey_) {
      const auto awaited = workflow_.inputs.awaited({}, wake());
      if (refused(awaited.status()) || !awaited->empty()) return;
      if (refused(workflow_.inputs.fill(*workflow_.submission))) return;
      workflow_.inputs = {};  // a survey reads no tile
      for (auto& [use, value] : *workflow_.submission->mutable_inputs()) {
        change_arrays(value, [&](internal::StoredArray& array) {
          if (workflow_.submission->restarted())
            *array.mutable_layout() =
                to_message(layout_for_agents(array.layout(), cluster().links().agents()).info());
        });
      }
      epochs_ended_ = cluster().membership().epochs_ended();
      survey_ = std::make_unique<Survey>(cluster().links(), *workflow_.submission, true, wake());
    }
    const auto& result = survey_->result();
    if (result && !refused(result->status())) reply((*result)->estimate());
  }

  CheckedWorkflow workflow_;
  std::unique_ptr<Survey> survey_;
  std::int64_t epochs_ended_ = 0;
};

class StreamJob : public Submitting<v1::StreamJobRequest> {
 public:
  using Submitting::Submitting;
  ~StreamJob() override {
    if (feeding_) job_->cancel(", because its client went away before closing the stream of tasks");
  }

 private:
  void take(Request& request) override {
    if (request.has_open() == (job_ != nullptr)) {
      return finish(bad_input("the first message of StreamJob has `open`, and no other does"));
    }
    if (request.has_open() && !open(*request.mutable_open())) return;
    if (feeding_ && !job_->finished() && (request.batch().tasks_size() > 0 || request.close())) {
      internal::Batch batch;
      *batch.mutable_batch() = std::move(*request.mutable_batch());
      batch.set_last(request.close());
      job_->run->feed(std::move(batch));
    }
    feeding_ = feeding_ && !request.close();
    reading_ = !request.close();
    look();
  }

  // A retried stream takes the place of one that broke with an earlier daemon. Otherwise it only follows the
  // job, and its tasks are ignored.
  bool open(v1::SubmitJobRequest& request) {
    if (!submit(std::move(request), true)) return false;
    feeding_ = !retried() || (!job_->finished() && job_->run->take_over_stream());
    return true;
  }

  void look() override {
    if (!acknowledged()) return;
    if (job_->finished()) return reply(job_->describe(true));
    if (refused(job_->check_not_paused())) return;
    if (!std::exchange(announced_, true)) call().write(job_->describe(false));
    job_->changed.wait(wake());
    if (reading_ && (!feeding_ || job_->run->wants_batch())) call().read();
  }

  void on_end_of_stream() override {
    reading_ = false;
    if (std::exchange(feeding_, false)) job_->cancel(", because its stream of tasks ended without `close`");
  }

  bool announced_ = false;
  bool feeding_ = false;
  bool reading_ = false;
};

absl::StatusOr<v1::Job> cancel_job(Cluster& cluster, const v1::CancelJobRequest& request) {
  const auto job = cluster.jobs().find(request.id());
  if (!job.ok()) return job.status();
  (*job)->cancel("");
  return (*job)->describe(true);
}

absl::StatusOr<v1::Job> resume_job(Cluster& cluster, const v1::ResumeJobRequest& request) {
  if (absl::Status status = cluster.membership().check_takes_work(); !status.ok()) return status;
  const auto job = cluster.jobs().find(request.id());
  if (!job.ok()) return job.status();
  if (!(*job)->finished()) cluster.jobs().resume(request.id());
  return (*job)->describe(true);
}

class SteerJob : public HandlerOf<v1::SteerJobRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    job_ = find_job(request.id());
    if (!job_) return;
    if (request.params().empty()) return finish(bad_input("name at least one parameter to change"));
    order_->params.insert(request.params().begin(), request.params().end());
    order_->on_result = wake();
    look();
  }

  void look() override {
    if (const auto& iteration = order_->iteration) {
      if (refused(iteration->status())) return;
      v1::SteerJobResponse response;
      response.set_iteration(**iteration);
      return reply(response);
    }
    if (cluster_lost()) return;
    if (job_->finished()) {
      return finish(failure(v1::Error::WRONG_STATE, "job ", job_->description.id(),
                            " cannot be steered: it has ended"));
    }
    job_->changed.wait(wake());
    if (!order_->placed && !job_->run->starting()) refused(job_->run->steer(order_));
  }

  std::shared_ptr<Job> job_;
  std::shared_ptr<SteeringOrder> order_ = std::make_shared<SteeringOrder>();
};

}  // namespace

void add_job_control_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(handled_by<SubmitJob>("SubmitJob", work));
  methods.push_back(handled_by<EstimateJob>("EstimateJob", work));
  methods.push_back(handled_by<StreamJob>("StreamJob", work));
  methods.push_back(answered_by<cancel_job>("CancelJob", work));
  methods.push_back(answered_by<resume_job>("ResumeJob", work));
  methods.push_back(handled_by<SteerJob>("SteerJob", work));
}

}  // namespace tileyard
