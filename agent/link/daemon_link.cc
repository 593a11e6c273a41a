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
    control_ = stub_.Control(&context_);
    std::thread([this] { write_all(); }).detach();
  }

  void send(internal::AgentMessage message) override {
    {
      const std::scoped_lock lock(mutex_);
      outbox_.push_back(std::move(message));
    }
    filled_.notify_one();
  }

  absl::Status receive(internal::DaemonMessage& message) override {
    if (control_->Read(&message)) return absl::OkStatus();
    const std::scoped_lock lock(writing_);
    ended_ = true;
    const grpc::Status status = control_->Finish();
    if (status.ok() || status.error_code() == grpc::UNAVAILABLE)
      return absl::UnavailableError("the daemon at " + access_.address + " is gone");
    return absl::UnavailableError(status.error_message());
  }

  void serve_data(std::int32_t agent,
                  const std::function<internal::DataReply(const internal::DataRequest&)>& serve) override {
    internal::Link::Stub stub(open_channel(access_.address, access_.certificate));
    grpc::ClientContext context;
    authorize(context, access_.token);
    context.set_wait_for_ready(true);
    const auto stream = stub.Data(&context);
    internal::DataReply reply;
    reply.set_agent(agent);
    for (internal::DataRequest request; stream->Write(reply) && stream->Read(&request);)
      reply = serve(request);
  }

 private:
  [[noreturn]] void write_all() {
    std::unique_lock lock(mutex_);
    while (true) {
      filled_.wait(lock, [&] { return !outbox_.empty(); });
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
  std::unique_ptr<grpc::ClientReaderWriter<internal::AgentMessage, internal::DaemonMessage>> control_;

  std::mutex writing_;  // no write may overlap or follow Finish
  bool ended_ = false;

  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<internal::AgentMessage> outbox_;
};

}  // namespace

absl::StatusOr<DaemonLink*> DaemonLink::open(const ClusterAccess& access, std::chrono::seconds patience) {
  const std::shared_ptr<grpc::Channel> channel = open_channel(access.address, access.certificate);
  if (!channel->WaitForConnected(std::chrono::system_clock::now() + patience)) {
    return absl::UnavailableError("cannot reach the daemon at " + access.address +
                                  ": check that it runs, and that this host can reach that address");
  }
  return new GrpcLink(access, channel);
}

}  // namespace tileyard
