#include "agent/link/daemon_link.h"

#include <tileyard/internal/link.grpc.pb.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "proto/transport.h"

namespace tileyard {
namespace {

class GrpcLink final : public DaemonLink {
 public:
  GrpcLink(ClusterAccess access, const std::shared_ptr<grpc::Channel>& channel)
      : access_(std::move(access)), stub_(channel) {
    authorize(context_, access_.token);
    authorize(data_context_, access_.token);
    data_context_.set_wait_for_ready(true);
    control_ = stub_.Control(&context_);
    writer_ = std::jthread([this] { write_all(); });
  }

  ~GrpcLink() override {
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
    }
    filled_.notify_one();
    took_.notify_one();
    context_.TryCancel();
    data_context_.TryCancel();
  }

  void send(internal::AgentMessage message) override {
    {
      const std::scoped_lock lock(mutex_);
      outbox_.push_back(std::move(message));
    }
    filled_.notify_one();
  }

  absl::Status receive(internal::DaemonMessage& message) override {
    {
      const std::scoped_lock lock(mutex_);
      ++taken_;
    }
    took_.notify_one();
    if (control_->Read(&message)) return absl::OkStatus();
    const std::scoped_lock lock(writing_);
    ended_ = true;
    const grpc::Status status = control_->Finish();
    if (status.ok() || status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED)
      return absl::UnavailableError("the daemon at " + access_.address + " is gone");
    return absl::PermissionDeniedError(status.error_message());
  }

  void serve_data(std::int32_t agent, Serve serve) override {
    server_ = std::jthread([this, agent, serve = std::move(serve)] {
      internal::Link::Stub stub(open_channel(access_.address, access_.certificate));
      const auto stream = stub.Data(&data_context_);
      internal::DataReply reply;
      reply.set_agent(agent);
      for (internal::DataRequest request; stream->Write(reply) && stream->Read(&request) && await(request);)
        reply = serve(request);
      internal::AgentMessage message;
      message.mutable_fault()->set_message("its data connection to the daemon broke");
      send(std::move(message));
    });
  }

 private:
  bool await(const internal::DataRequest& request) {
    std::unique_lock lock(mutex_);
    took_.wait(lock, [&] { return closing_ || taken_ >= request.sync(); });
    return !closing_;
  }

  void write_all() {
    std::unique_lock lock(mutex_);
    while (true) {
      filled_.wait(lock, [&] { return closing_ || !outbox_.empty(); });
      if (closing_) return;
      const internal::AgentMessage message = std::move(outbox_.front());
      outbox_.pop_front();
      lock.unlock();
      if (const std::scoped_lock writing(writing_); !ended_) control_->Write(message);
      lock.lock();
    }
  }

  const ClusterAccess access_;
  internal::Link::Stub stub_;
  grpc::ClientContext context_;
  grpc::ClientContext data_context_;
  std::unique_ptr<grpc::ClientReaderWriter<internal::AgentMessage, internal::DaemonMessage>> control_;

  std::mutex writing_;  // no write may overlap or follow Finish
  bool ended_ = false;

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable took_;
  std::deque<internal::AgentMessage> outbox_;
  std::int64_t taken_ = -1;  // messages of the control stream that have been dealt with
  bool closing_ = false;

  std::jthread writer_;
  std::jthread server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DaemonLink>> DaemonLink::open(const ClusterAccess& access,
                                                             std::chrono::seconds patience) {
  const std::shared_ptr<grpc::Channel> channel = open_channel(access.address, access.certificate);
  if (!channel->WaitForConnected(std::chrono::system_clock::now() + patience)) {
    return absl::UnavailableError("cannot reach the daemon at " + access.address +
                                  ": check that it runs, and that this host can reach that address");
  }
  return std::make_unique<GrpcLink>(access, channel);
}

}  // namespace tileyard
