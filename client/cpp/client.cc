#include "client/cpp/client.h"

#include <absl/strings/str_cat.h>

#include "client/cpp/connection.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

using Stub = v1::Tileyard::Stub;

template <class Request, class Reply>
absl::StatusOr<Reply> unary(Connection& connection, const std::stop_token& stop,
                            grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
                            const Request& request) {
  Connection::Call call(connection, stop);
  Reply reply;
  absl::Status status = call.outcome((connection.stub().*method)(call.context(), request, &reply));
  if (!status.ok()) return status;
  return reply;
}

template <class Request, class Reply, class Item>
absl::StatusOr<std::vector<Item>> all_pages(
    Connection& connection, const std::stop_token& stop,
    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*), Request request,
    const google::protobuf::RepeatedPtrField<Item>& (Reply::*items)() const) {
  std::vector<Item> all;
  do {
    const absl::StatusOr<Reply> page = unary(connection, stop, method, request);
    if (!page.ok()) return page.status();
    all.insert(all.end(), ((*page).*items)().begin(), ((*page).*items)().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return all;
}

template <class Request, class Id>
Request with_id(const Id& id) {
  Request request;
  request.set_id(id);
  return request;
}

}  // namespace

Connection::Call::Call(Connection& connection, const std::stop_token& stop)
    : connection_(connection),
      stop_(stop),
      watch_(connection.watchdog_),
      on_stop_(stop, Cancel{context_}),
      on_alarm_(watch_.alarm(), Cancel{context_}) {
  authorize(context_, connection.access_.token);
}

absl::Status Connection::Call::outcome(const grpc::Status& status) {
  if (status.ok() || !status.error_details().empty()) {
    connection_.reached_ = true;
  } else if (stop_.stop_requested()) {
    return absl::CancelledError("interrupted");
  } else if (watch_.alarm().stop_requested()) {
    return absl::UnavailableError(absl::StrCat("the daemon at ", connection_.access_.address,
                                               " has not answered for ", connection_.patience_.count(),
                                               " s"));
  } else if (status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED) {
    // gRPC's texts end in the cause, after layers of its own.
    const std::string& text = status.error_message();
    const std::size_t colon = text.rfind(": ");
    return absl::UnavailableError(absl::StrCat("the daemon at ", connection_.access_.address,
                                               connection_.reached_ ? " was lost (" : " cannot be reached (",
                                               colon == std::string::npos ? text : text.substr(colon + 2),
                                               ")"));
  }
  if (status.ok()) return absl::OkStatus();
  return status_with(static_cast<absl::StatusCode>(status.error_code()), error_from(status));
}

Connection::Connection(ClusterAccess access, std::chrono::seconds patience)
    : access_(std::move(access)),
      patience_(patience),
      stub_(v1::Tileyard::NewStub(open_channel(access_.address, access_.certificate))),
      probe_stub_(v1::Tileyard::NewStub(open_channel(access_.address, access_.certificate))),
      watchdog_([this](const std::stop_token& stop) { return answers(stop); }, patience) {}

bool Connection::answers(const std::stop_token& stop) {
  grpc::ClientContext context;
  authorize(context, access_.token);
  context.set_deadline(std::chrono::system_clock::now() + Watchdog::kProbeTime);
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  v1::Cluster reply;
  const grpc::Status status = probe_stub_->GetCluster(&context, {}, &reply);
  return status.ok() || !status.error_details().empty();
}

Client::Client(const ClusterAccess& access, std::chrono::seconds patience)
    : connection_(std::make_shared<Connection>(access, patience)) {}

absl::StatusOr<Client> Client::open(const std::string& cluster_directory, std::chrono::seconds patience) {
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(cluster_directory);
  if (!access.ok()) return absl::UnavailableError(access.status().message());
  return Client(*access, patience);
}

Client Client::until(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::StatusOr<v1::Cluster> Client::get_cluster(bool wait) const {
  v1::GetClusterRequest request;
  request.set_wait(wait);
  return unary(*connection_, stop_, &Stub::GetCluster, request);
}

absl::Status Client::stop_cluster(const std::string& reason) const {
  v1::StopClusterRequest request;
  request.set_reason(reason);
  return unary(*connection_, stop_, &Stub::StopCluster, request).status();
}

absl::StatusOr<std::vector<v1::Function>> Client::list_functions() const {
  return all_pages(*connection_, stop_, &Stub::ListFunctions, v1::ListFunctionsRequest(),
                   &v1::ListFunctionsResponse::functions);
}

absl::StatusOr<v1::Job> Client::submit_job(const v1::SubmitJobRequest& request) const {
  return unary(*connection_, stop_, &Stub::SubmitJob, request);
}

absl::StatusOr<v1::Estimate> Client::estimate_job(const v1::Workflow& workflow) const {
  v1::EstimateJobRequest request;
  *request.mutable_workflow() = workflow;
  return unary(*connection_, stop_, &Stub::EstimateJob, request);
}

absl::StatusOr<v1::Job> Client::get_job(std::int64_t id) const {
  return unary(*connection_, stop_, &Stub::GetJob, with_id<v1::GetJobRequest>(id));
}

absl::StatusOr<std::vector<v1::Job>> Client::list_jobs(v1::ListJobsRequest request) const {
  return all_pages(*connection_, stop_, &Stub::ListJobs, std::move(request), &v1::ListJobsResponse::jobs);
}

absl::StatusOr<std::vector<v1::Job>> Client::newest_jobs(std::int32_t count,
                                                         v1::ListJobsRequest request) const {
  request.set_page_size(count);
  const absl::StatusOr<v1::ListJobsResponse> page = unary(*connection_, stop_, &Stub::ListJobs, request);
  if (!page.ok()) return page.status();
  return std::vector<v1::Job>(page->jobs().begin(), page->jobs().end());
}

absl::StatusOr<v1::Job> Client::wait_job(std::int64_t id,
                                         std::optional<std::chrono::milliseconds> timeout) const {
  auto request = with_id<v1::WaitJobRequest>(id);
  if (timeout) {
    request.mutable_timeout()->set_seconds(timeout->count() / 1000);
    request.mutable_timeout()->set_nanos(static_cast<std::int32_t>(timeout->count() % 1000 * 1'000'000));
  }
  return unary(*connection_, stop_, &Stub::WaitJob, request);
}

absl::StatusOr<v1::Job> Client::cancel_job(std::int64_t id) const {
  return unary(*connection_, stop_, &Stub::CancelJob, with_id<v1::CancelJobRequest>(id));
}

absl::StatusOr<std::int64_t> Client::steer_job(std::int64_t id,
                                               const std::map<std::string, std::string>& params) const {
  auto request = with_id<v1::SteerJobRequest>(id);
  request.mutable_params()->insert(params.begin(), params.end());
  const absl::StatusOr<v1::SteerJobResponse> reply = unary(*connection_, stop_, &Stub::SteerJob, request);
  if (!reply.ok()) return reply.status();
  return reply->iteration();
}

absl::StatusOr<v1::Array> Client::get_array(const std::string& name, bool wait) const {
  v1::GetArrayRequest request;
  request.set_name(name);
  request.set_wait(wait);
  return unary(*connection_, stop_, &Stub::GetArray, request);
}

absl::StatusOr<std::vector<v1::Array>> Client::list_arrays(const Labels& labels) const {
  v1::ListArraysRequest request;
  request.mutable_labels()->insert(labels.begin(), labels.end());
  return all_pages(*connection_, stop_, &Stub::ListArrays, std::move(request),
                   &v1::ListArraysResponse::arrays);
}

absl::Status Client::delete_array(const std::string& name) const {
  v1::DeleteArrayRequest request;
  request.set_name(name);
  return unary(*connection_, stop_, &Stub::DeleteArray, request).status();
}

absl::StatusOr<v1::Lease> Client::create_lease(std::chrono::seconds ttl) const {
  v1::CreateLeaseRequest request;
  request.mutable_ttl()->set_seconds(ttl.count());
  return unary(*connection_, stop_, &Stub::CreateLease, request);
}

absl::Status Client::renew_lease(const std::string& id) const {
  return unary(*connection_, stop_, &Stub::RenewLease, with_id<v1::RenewLeaseRequest>(id)).status();
}

absl::Status Client::delete_lease(const std::string& id) const {
  return unary(*connection_, stop_, &Stub::DeleteLease, with_id<v1::DeleteLeaseRequest>(id)).status();
}

}  // namespace tileyard
