// Looking at jobs, and waiting for them.
#include <absl/strings/numbers.h>

#include "daemon/api/duration.h"
#include "daemon/api/handler.h"
#include "daemon/api/page.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/labels.h"
#include "daemon/execution/execution.h"
#include "daemon/strand/strand.h"

namespace tileyard {
namespace {

// Results are elements of arrays, which the read-only token does not show.
v1::Job describe_for(const Rpc& call, const Job& job) { return job.describe(call.is_owner()); }

class GetJob : public HandlerOf<v1::GetJobRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    if (const auto job = find_job(request.id())) reply(describe_for(call(), *job));
  }
};

absl::StatusOr<v1::ListJobsResponse> list_jobs(Cluster& cluster, const v1::ListJobsRequest& request) {
  auto page = Page::open("jobs:", request.page_size(), 100, request.page_token());
  if (!page.ok()) return page.status();
  std::int64_t newest = std::numeric_limits<std::int64_t>::max();
  if (!page->start().empty() && !absl::SimpleAtoi(page->start(), &newest)) return Page::bad_token();
  const std::set<int> states(request.states().begin(), request.states().end());
  const Jobs::ById& jobs = cluster.jobs().all();
  v1::ListJobsResponse response;
  for (auto next = std::make_reverse_iterator(jobs.upper_bound(newest)); next != jobs.rend(); ++next) {
    const v1::Job& job = next->second->description;
    if (!has_labels(job.labels(), request.labels()) || (!states.empty() && !states.contains(job.state())))
      continue;
    if (!page->takes(job)) {
      response.set_next_page_token(page->token_for(job.id()));
      break;
    }
    *response.add_jobs() = next->second->describe(false);
  }
  return response;
}

// A client that reads slowly misses states in between, never the last.
class WatchJob : public HandlerOf<v1::WatchJobRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    job_ = find_job(request.id());
    if (job_) look();
  }

  void look() override {
    if (job_->finished()) return reply(describe_for(call(), *job_));
    if (refused(job_->check_not_paused())) return;
    job_->changed.wait(wake());
    const v1::Job& now = job_->description;
    Seen seen{now.state(), now.tasks(), now.waiting_for()};
    if (call().unsent() > 0 || seen == last_seen_) return;
    last_seen_ = std::move(seen);
    call().write(job_->describe(false));
  }

  void on_sent() override { wake()(); }

  using Seen = std::tuple<v1::Job::State, std::int64_t, std::string>;
  std::shared_ptr<Job> job_;
  Seen last_seen_;
};

class WaitJob : public HandlerOf<v1::WaitJobRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    job_ = find_job(request.id());
    if (!job_) return;
    if (request.has_timeout()) {
      const Seconds timeout = seconds_from(request.timeout());
      if (timeout < Seconds{0}) return finish(bad_input("a timeout cannot be negative"));
      alarm_ = cluster().strand().after(timeout, [this] { reply(describe_for(call(), *job_)); });
    }
    look();
  }

  void look() override {
    if (job_->finished()) return reply(describe_for(call(), *job_));
    if (alarm_ || !refused(job_->check_not_paused())) job_->changed.wait(wake());
  }

  std::shared_ptr<Job> job_;
  Handle alarm_;
};

class GetTrace : public HandlerOf<v1::GetTraceRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    const auto job = find_job(request.id());
    if (!job) return;
    trace_ = job->trace;
    if (trace_) return look();
    finish(failure(v1::Error::WRONG_STATE, "job ", request.id(), " has no trace: ",
                   !job->traced      ? "it was not submitted with tracing on"
                   : job->finished() ? "it has made way for newer traces, or went with an earlier daemon"
                                     : "wait until it has finished"));
  }

  void look() override {
    if (next_ == trace_->chunks.size()) return finish(absl::OkStatus());
    call().write(trace_->chunks[next_++]);
  }

  void on_sent() override { wake()(); }

  std::shared_ptr<const Trace> trace_;
  std::size_t next_ = 0;
};

}  // namespace

void add_job_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(handled_by<GetJob>("GetJob", monitor));
  methods.push_back(answered_by<list_jobs>("ListJobs", monitor));
  methods.push_back(handled_by<WatchJob>("WatchJob", monitor));
  methods.push_back(handled_by<WaitJob>("WaitJob", monitor));
  methods.push_back(handled_by<GetTrace>("GetTrace", monitor));
}

}  // namespace tileyard
