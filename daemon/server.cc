#include "daemon/server.h"

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "daemon/api/method.h"
#include "daemon/calls/failure.h"
#include "daemon/cluster/cluster.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

constexpr std::chrono::milliseconds kTimeForLastMessages{500};
constexpr int kMaxCallsPerConnection = 16'384;

grpc::Status to_grpc(const absl::Status& status) {
  return status.ok() ? grpc::Status::OK : to_status(as_error(status));
}

class Refusal final : public grpc::ServerGenericBidiReactor {
 public:
  explicit Refusal(const grpc::Status& status) { Finish(status); }
  void OnDone() override { delete this; }
};

// One call of any kind. gRPC runs the reactions on its own threads, never from within an operation that we
// start, so each can take a turn. gRPC owns it until OnDone.
class CallReactor final : public grpc::ServerGenericBidiReactor, private Rpc {
 public:
  CallReactor(Strand& strand, Cluster& cluster, const Method& method, grpc::CallbackServerContext& context,
              Role role)
      : strand_(strand), method_(method), context_(context), role_(role) {
    strand_.run([&] {
      if (method.access == Method::Access::work) cluster.note_use();
      handler_ = method.open(cluster, *this);
      read();
    });
  }

 private:
  bool is_owner() const override { return role_ == Role::owner; }
  std::size_t unsent() const override { return outbox_.size(); }

  void read() override {
    if (!outcome_ && !std::exchange(reading_, true)) StartRead(&inbox_);
  }

  void write(const google::protobuf::MessageLite& message) override {
    if (outcome_) return;
    const grpc::Slice slice(message.ByteSizeLong());
    message.SerializeWithCachedSizesToArray(const_cast<std::uint8_t*>(slice.begin()));
    outbox_.emplace_back(&slice, 1);
    flush_soon();
  }

  void finish(const absl::Status& status) override {
    if (outcome_) return;
    outcome_ = to_grpc(status);
    flush_soon();
  }

  // Deferred, so that a reply and its status travel together, and no handler is destroyed while it runs.
  void flush_soon() {
    if (!std::exchange(flush_due_, true)) strand_.defer([this] { flush(); });
  }

  void flush() {
    flush_due_ = false;
    if (outcome_) handler_ = nullptr;
    if (writing_ || finished_) return;
    if (outcome_ && outbox_.empty()) {
      finished_ = true;
      Finish(*outcome_);
    } else if (outcome_ && outcome_->ok() && outbox_.size() == 1) {
      finished_ = true;
      StartWriteAndFinish(&outbox_.front(), {}, *outcome_);
    } else if (!outbox_.empty()) {
      writing_ = true;
      StartWrite(&outbox_.front());
    }
  }

  void OnReadDone(bool ok) override {
    std::unique_ptr<google::protobuf::MessageLite> message(ok ? method_.request->New() : nullptr);
    const bool parsed = ok && parse_inbox(*message);
    strand_.run([&] {
      if (outcome_) return;
      if (parsed) {
        reading_ = false;
        heard_ = true;
        handler_->on_message(*message);
      } else if (ok) {
        finish(bad_input("the message is no ", method_.request->GetTypeName(), ", or is nested too deeply"));
      } else if (context_.IsCancelled()) {
        give_up();
      } else if (heard_) {
        handler_->on_end_of_stream();
      } else {
        finish(bad_input("the call ended before its first message"));
      }
    });
  }

  bool parse_inbox(google::protobuf::MessageLite& message) {
    grpc::ByteBuffer bytes;
    bytes.Swap(&inbox_);
    grpc::ProtoBufferReader reader(&bytes);
    return reader.status().ok() && message.ParseFromZeroCopyStream(&reader);
  }

  void OnWriteDone(bool ok) override {
    strand_.run([&] {
      writing_ = false;
      outbox_.pop_front();
      if (!ok) return give_up();
      if (!outcome_) handler_->on_sent();
      flush_soon();
    });
  }

  void OnCancel() override {
    strand_.run([&] { give_up(); });
  }

  void give_up() {
    if (finished_) return;
    outcome_ = grpc::Status::CANCELLED;
    outbox_.resize(writing_ ? 1 : 0);
    flush_soon();
  }

  void OnDone() override {
    strand_.run([] {});  // the turn that finished the call may still be under way
    delete this;
  }

  Strand& strand_;
  const Method& method_;
  grpc::CallbackServerContext& context_;
  Role role_;
  std::unique_ptr<Handler> handler_;
  grpc::ByteBuffer inbox_;
  std::deque<grpc::ByteBuffer> outbox_;
  std::optional<grpc::Status> outcome_;
  bool heard_ = false;
  bool reading_ = false;  // stays set after the end of the stream
  bool writing_ = false;
  bool flush_due_ = false;
  bool finished_ = false;
};

std::string_view header(const grpc::CallbackServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

// All methods pass through one generic service, so none can miss the check of its token.
class GrpcServer final : public Server, private grpc::CallbackGenericService {
 public:
  GrpcServer(Strand& strand, Cluster& cluster, const Tokens& tokens)
      : strand_(strand), cluster_(cluster), tokens_(tokens), cluster_id_(cluster.id()) {
    for (const Method& method : all_methods()) methods_.emplace(method.path, method);
  }
  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kTimeForLastMessages);
  }

  bool listen(const Endpoint& endpoint, const std::optional<TlsIdentity>& tls, Seconds patience) {
    auto credentials = grpc::InsecureServerCredentials();
    if (tls) {
      grpc::SslServerCredentialsOptions options;
      options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
      credentials = grpc::SslServerCredentials(options);
    }
    const int ping_timeout = static_cast<int>(std::clamp(patience.count(), 60.0, 1e6) * 1000);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(endpoint.text(), credentials, &port_);
    builder.RegisterCallbackGenericService(this);
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, ping_timeout);
    builder.AddChannelArgument("grpc.http2.ping_timeout_ms", ping_timeout);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    server_ = builder.BuildAndStart();
    return server_ != nullptr && port_ != 0;
  }

  int port() const override { return port_; }

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    const auto refuse = [](v1::Error::Reason reason, std::string_view why) {
      return new Refusal(to_grpc(failure(reason, why)));
    };
    const Role role = tokens_.role_of(header(*context, "authorization"));
    if (role == Role::stranger) {
      return refuse(v1::Error::UNAUTHENTICATED,
                    "the token is missing or wrong: send 'authorization: Bearer TOKEN' with the one in the "
                    "cluster directory, which is new each time the cluster starts");
    }
    const auto method = methods_.find(context->method());
    if (method == methods_.end())
      return new Refusal({grpc::StatusCode::UNIMPLEMENTED, "the daemon has no such method"});
    if (role != Role::owner && method->second.access != Method::Access::monitor) {
      return refuse(v1::Error::PERMISSION_DENIED,
                    "the read-only token does not allow this: use the cluster's token");
    }
    if (const std::string_view meant = header(*context, "tileyard-cluster");
        !meant.empty() && meant != cluster_id_) {
      return refuse(
          v1::Error::CLUSTER_LOST,
          "another cluster has replaced the one that this call is meant for, whose arrays and jobs are "
          "gone: connect again");
    }
    return new CallReactor(strand_, cluster_, method->second, *context, role);
  }

  Strand& strand_;
  Cluster& cluster_;
  const Tokens& tokens_;
  const std::string cluster_id_;
  absl::flat_hash_map<std::string, Method> methods_;  // fixed before the first call
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::start(Strand& strand, Cluster& cluster, const Tokens& tokens,
                                                      const Endpoint& endpoint,
                                                      const std::optional<TlsIdentity>& tls,
                                                      Seconds patience) {
  auto server = std::make_unique<GrpcServer>(strand, cluster, tokens);
  if (server->listen(endpoint, tls, patience)) return server;
  return absl::UnavailableError("cannot listen on " + endpoint.text() +
                                ": the port is taken or not allowed, or the address is not this host's");
}

}  // namespace tileyard
