// The two ways to write a method: a class for one that waits or streams, and a function for any other.
#pragma once

#include "daemon/api/method.h"
#include "daemon/arrays/named_arrays.h"
#include "daemon/calls/rpc.h"
#include "daemon/cluster/cluster.h"
#include "daemon/jobs/jobs.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

template <class R>
class HandlerOf : public Handler {
 public:
  using Request = R;

  HandlerOf(Cluster& cluster, Rpc& call)
      : cluster_(cluster), call_(call), waker_(cluster.strand(), [this] {
          if (!finished_) look();
        }) {}

  void on_message(google::protobuf::MessageLite& message) final {
    if (!finished_) take(static_cast<Request&>(message));
  }

 protected:
  virtual void take(Request& request) = 0;
  // Runs after `wake()` has been called, unless the call is finished.
  virtual void look() {}

  Cluster& cluster() const { return cluster_; }
  Rpc& call() const { return call_; }
  Wake wake() const { return waker_.wake(); }

  void finish(const absl::Status& status) {
    finished_ = true;
    call_.finish(status);
  }
  void reply_at_once(const google::protobuf::MessageLite& message) {
    call_.write(message);
    finish(absl::OkStatus());
  }
  // Waits for the journal, so that a restarted daemon knows all that a client has been told.
  void reply(const google::protobuf::MessageLite& message) {
    if (std::exchange(finished_, true)) return;
    if (cluster().journal().written()) return reply_at_once(message);
    const std::shared_ptr<google::protobuf::MessageLite> copy(message.New());
    copy->CheckTypeAndMergeFrom(message);
    replying_ = cluster().journal().when_written([this, copy](const absl::Status&) { reply_at_once(*copy); });
  }
  // Finishes the call with `status` unless that is OK.
  bool refused(const absl::Status& status) {
    if (!status.ok()) finish(status);
    return !status.ok();
  }
  // Finishes the call unless the cluster takes work, and otherwise asks to be woken if its state changes.
  bool cluster_lost() {
    cluster().membership().changed().wait(wake());
    return refused(cluster().membership().check_takes_work());
  }
  // These two finish the call, and give null, if there is none.
  std::shared_ptr<Job> find_job(std::int64_t id) {
    auto job = cluster_.jobs().find(id);
    return refused(job.status()) ? nullptr : *std::move(job);
  }
  // `text` is "NAME" or "NAME.FIELD", and is parsed into `path`.
  std::shared_ptr<ArrayVersion> find_array(const std::string& text, ArrayPath& path) {
    auto parsed = ArrayPath::parse(text);
    if (refused(parsed.status())) return nullptr;
    path = *std::move(parsed);
    auto version = cluster().arrays().find(path.name);
    return refused(version.status()) ? nullptr : *std::move(version);
  }

 private:
  Cluster& cluster_;
  Rpc& call_;
  bool finished_ = false;
  Handle replying_;
  Waker waker_;
};

inline constexpr std::string_view kApi = "/tileyard.v1.Tileyard/";

template <class H>
Method handled_by(std::string_view name, Method::Access access, std::string_view service = kApi) {
  return {absl::StrCat(service, name), access, &H::Request::default_instance(),
          [](Cluster& cluster, Rpc& call) -> std::unique_ptr<Handler> {
            return std::make_unique<H>(cluster, call);
          }};
}

template <auto Answer>
class AnswerAtOnce;
template <class Request, class Response, absl::StatusOr<Response> (*Answer)(Cluster&, const Request&)>
class AnswerAtOnce<Answer> : public HandlerOf<Request> {
 public:
  using HandlerOf<Request>::HandlerOf;

 private:
  void take(Request& request) override {
    const absl::StatusOr<Response> response = Answer(this->cluster(), request);
    if (!this->refused(response.status())) this->reply(*response);
  }
};

template <auto Answer>
Method answered_by(std::string_view name, Method::Access access, std::string_view service = kApi) {
  return handled_by<AnswerAtOnce<Answer>>(name, access, service);
}

}  // namespace tileyard
