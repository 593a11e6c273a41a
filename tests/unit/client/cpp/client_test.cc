// The client against a scripted daemon, for what the CLI's tests cannot arrange.
#include "client/cpp/client.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <tileyard/v1/tileyard.grpc.pb.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <future>

#include "client/cpp/lease.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

using grpc::ServerContext;
using std::chrono::seconds;

template <class Condition>
void wait_until(const Condition& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

class ScriptedDaemon : public v1::Tileyard::Service {
 public:
  ScriptedDaemon() {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_)
                  .RegisterService(this)
                  .BuildAndStart();
  }
  ~ScriptedDaemon() override { server_->Shutdown(std::chrono::system_clock::now()); }

  Client client(seconds patience = Client::kDefaultPatience) const {
    return Client({"127.0.0.1:" + std::to_string(port_), "token", ""}, patience);
  }

  grpc::Status GetCluster(ServerContext* context, const v1::GetClusterRequest*, v1::Cluster*) override {
    wait_until([&] { return !frozen || context->IsCancelled(); });
    ++probes;
    return grpc::Status::OK;
  }
  // Job N ends once the daemon has answered N probes, and never in a frozen daemon.
  grpc::Status WaitJob(ServerContext* context, const v1::WaitJobRequest* request, v1::Job* job) override {
    waiting = true;
    wait_until([&] { return (!frozen && probes >= request->id()) || context->IsCancelled(); });
    job->set_state(v1::Job::SUCCEEDED);
    return grpc::Status::OK;
  }
  grpc::Status GetJob(ServerContext*, const v1::GetJobRequest*, v1::Job*) override {
    v1::Error error;
    error.set_reason(v1::Error::SINGULAR);
    error.set_message("A is singular");
    error.set_index(7);
    return to_status(error);
  }
  grpc::Status ListJobs(ServerContext*, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* page) override {
    page->add_jobs()->set_id(std::ssize(request->page_token()));
    if (request->page_token().size() < 2) page->set_next_page_token(request->page_token() + "x");
    return grpc::Status::OK;
  }
  grpc::Status StreamJob(ServerContext*,
                         grpc::ServerReaderWriter<v1::Job, v1::StreamJobRequest>* stream) override {
    v1::Job job;
    v1::StreamJobRequest message;
    while (stream->Read(&message) && !message.close()) {
      if (message.has_open()) stream->Write(job);
      job.set_tasks(job.tasks() + message.batch().tasks_size());
      if (job.tasks() > 0 && stream_breaks.exchange(false)) {
        v1::Error error;
        error.set_reason(v1::Error::CLUSTER_LOST);
        return to_status(error);
      }
    }
    job.set_state(message.close() ? v1::Job::SUCCEEDED : v1::Job::CANCELLED);
    stream->Write(job);
    stream_end.set_value(job.state());
    return grpc::Status::OK;
  }
  grpc::Status CreateLease(ServerContext*, const v1::CreateLeaseRequest*, v1::Lease* lease) override {
    lease->set_id("lease");
    return grpc::Status::OK;
  }
  grpc::Status RenewLease(ServerContext*, const v1::RenewLeaseRequest*, v1::Lease*) override {
    ++renewals;
    return grpc::Status::OK;
  }
  grpc::Status DeleteLease(ServerContext*, const v1::DeleteLeaseRequest*, google::protobuf::Empty*) override {
    lease_deleted = true;
    return grpc::Status::OK;
  }

  std::atomic<bool> frozen = false;
  std::atomic<bool> waiting = false;
  std::atomic<bool> stream_breaks = false;  // once, after the first batch
  std::atomic<bool> lease_deleted = false;
  std::atomic<int> probes = 0;
  std::atomic<int> renewals = 0;
  std::promise<v1::Job::State> stream_end;

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

TEST_CASE("a call to a daemon that answers may take longer than the patience") {
  ScriptedDaemon daemon;
  CHECK(daemon.client(seconds(2)).wait_job(3).ok());
}

TEST_CASE("a call to a frozen daemon fails, and the client works again once the daemon wakes") {
  ScriptedDaemon daemon;
  const Client client = daemon.client(seconds(1));
  daemon.frozen = true;
  const absl::Status status = client.wait_job(0).status();
  CHECK(absl::IsUnavailable(status));
  CHECK(error_of(status).reason() == v1::Error::CLUSTER_LOST);
  daemon.frozen = false;
  CHECK(client.wait_job(0).ok());
}

TEST_CASE("a stop ends the calls of that copy alone") {
  ScriptedDaemon daemon;
  const Client client = daemon.client();
  const std::stop_source stop;
  const std::jthread stopper([&] {
    wait_until([&] { return daemon.waiting.load(); });
    stop.request_stop();
  });
  CHECK(absl::IsCancelled(client.until(stop.get_token()).wait_job(1000).status()));
  CHECK(absl::IsCancelled(client.until(stop.get_token()).wait_job(1000).status()));
  CHECK(client.wait_job(0).ok());
}

TEST_CASE("a failed call keeps the daemon's error") {
  ScriptedDaemon daemon;
  const absl::Status status = daemon.client().get_job(1).status();
  CHECK(absl::IsAborted(status));
  CHECK(status.message() == "A is singular");
  CHECK(error_of(status).reason() == v1::Error::SINGULAR);
  CHECK(error_of(status).index() == 7);
}

TEST_CASE("a list has all pages") {
  ScriptedDaemon daemon;
  const auto jobs = daemon.client().list_jobs();
  REQUIRE(jobs.ok());
  REQUIRE(jobs->size() == 3);
  CHECK(jobs->back().id() == 2);
}

TEST_CASE("a streamed job gets every batch, and then the close") {
  ScriptedDaemon daemon;
  SECTION("in one call") {}
  SECTION("again from the first, after a break") { daemon.stream_breaks = true; }
  int left = 5;
  const auto job = daemon.client().stream_job({}, [&](v1::TaskBatch& batch) {
    for (int i = 0; i < left; ++i) batch.add_tasks();
    return left-- > 0;
  });
  REQUIRE(job.ok());
  CHECK(job->state() == v1::Job::SUCCEEDED);
  CHECK(job->tasks() == 15);
}

TEST_CASE("a source that fails leaves its streamed job unclosed") {
  ScriptedDaemon daemon;
  const auto job = daemon.client().stream_job({}, [&](v1::TaskBatch&) {
    wait_until([&] { return daemon.probes > 0; });  // so that the daemon has seen the call
    return absl::DataLossError("no more");
  });
  CHECK(job.status() == absl::DataLossError("no more"));
  CHECK(daemon.stream_end.get_future().get() == v1::Job::CANCELLED);
}

TEST_CASE("a lease is renewed until it is dropped") {
  ScriptedDaemon daemon;
  auto lease = Lease::create(daemon.client(), seconds(1));
  REQUIRE(lease.ok());
  wait_until([&] { return daemon.renewals >= 2; });
  CHECK_FALSE(daemon.lease_deleted);
  lease->reset();
  CHECK(daemon.lease_deleted);
}

}  // namespace
}  // namespace tileyard
