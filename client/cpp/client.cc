#include "client/cpp/client.h"

#include "client/cpp/connection.h"

namespace tileyard {
namespace {

using Stub = v1::Tileyard::Stub;

template <class Request, class Reply>
absl::StatusOr<Reply> unary(Connection& connection, const std::stop_token& stop,
                            grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
                            const Request& request) {
  Reply reply;
  absl::Status status = connection.persist(stop, [&](Connection::Call& call) {
    return call.outcome((connection.stub().*method)(call.context(), request, &reply));
  });
  if (!status.ok()) return status;
  return reply;
}

// What is gone after a break went with the attempt before.
template <class Request>
absl::Status deletion(Connection& connection, const std::stop_token& stop,
                      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                   google::protobuf::Empty*),
                      const Request& request) {
  int attempts = 0;
  const absl::Status status = connection.persist(stop, [&](Connection::Call& call) {
    ++attempts;
    google::protobuf::Empty reply;
    return call.outcome((connection.stub().*method)(call.context(), request, &reply));
  });
  return attempts > 1 && absl::IsNotFound(status) ? absl::OkStatus() : status;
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

Client::Client(const ClusterAccess& access, std::chrono::seconds patience,
               const std::string& cluster_directory)
    : connection_(std::make_shared<Connection>(access, cluster_directory, patience)) {}

absl::StatusOr<Client> Client::open(const std::string& cluster_directory, std::chrono::seconds patience) {
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(cluster_directory);
  if (!access.ok()) return absl::UnavailableError(access.status().message());
  return Client(*access, patience, cluster_directory);
}

Client Client::until(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::StatusOr<v1::Cluster> Client::get_cluster(bool wait) const {
  v1::GetClusterRequest request;
  request.set_wait(wait);
  absl::StatusOr<v1::Cluster> cluster = unary(*connection_, stop_, &Stub::GetCluster, request);
  if (cluster.ok()) connection_->expect_cluster(cluster->id());
  return cluster;
}

absl::StatusOr<v1::Cluster> Client::assess_cluster() const {
  v1::GetClusterRequest request;
  request.set_risk(true);
  return unary(*connection_, stop_, &Stub::GetCluster, request);
}

absl::StatusOr<v1::Job> Client::resume_job(std::int64_t id) const {
  return unary(*connection_, stop_, &Stub::ResumeJob, with_id<v1::ResumeJobRequest>(id));
}

absl::Status Client::stop_cluster(const v1::StopClusterRequest& request) const {
  return unary(*connection_, stop_, &Stub::StopCluster, request).status();
}

absl::StatusOr<v1::Checkpoint> Client::create_checkpoint() const {
  return unary(*connection_, stop_, &Stub::CreateCheckpoint, v1::CreateCheckpointRequest());
}

absl::StatusOr<v1::Cluster> Client::drain_agent(std::int32_t id) const {
  Connection::Call call(*connection_, stop_);
  v1::Cluster cluster;
  absl::Status status = call.outcome(
      connection_->stub().DrainAgent(call.context(), with_id<v1::DrainAgentRequest>(id), &cluster));
  if (!status.ok()) return status;
  return cluster;
}

absl::StatusOr<std::vector<v1::Function>> Client::list_functions() const {
  return all_pages(*connection_, stop_, &Stub::ListFunctions, v1::ListFunctionsRequest(),
                   &v1::ListFunctionsResponse::functions);
}

absl::StatusOr<v1::Job> Client::submit_job(const v1::SubmitJobRequest& request) const {
  if (!request.request_id().empty()) return unary(*connection_, stop_, &Stub::SubmitJob, request);
  v1::SubmitJobRequest identified = request;
  identified.set_request_id(new_request_id());
  return unary(*connection_, stop_, &Stub::SubmitJob, identified);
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
  return deletion(*connection_, stop_, &Stub::DeleteArray, request);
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
  return deletion(*connection_, stop_, &Stub::DeleteLease, with_id<v1::DeleteLeaseRequest>(id));
}

}  // namespace tileyard
