#include "client/cpp/connection.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <random>

#include "client/cpp/errors.h"
#include "client/cpp/supervision.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A call that fails this often with no restart or recovery between has another cause.
constexpr int kAttemptsInOneState = 3;
// A connection that has lasted this long did not break because of the call.
constexpr std::chrono::seconds kSoundConnection{5};

// A restarted daemon keeps the address and the token, and a new cluster does not.
std::string published_in(const std::string& directory) {
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(directory);
  return directory.empty() || !access.ok() ? "" : absl::StrCat(access->address, " ", access->token);
}

absl::Status interrupted() { return absl::CancelledError("interrupted"); }

}  // namespace

Connection::Call::Call(Connection& connection, const std::stop_token& stop)
    : connection_(connection),
      stop_(stop),
      watch_(connection.watchdog_),
      on_stop_(stop, Cancel{context_}),
      on_alarm_(watch_.alarm(), Cancel{context_}) {
  connection.introduce(context_);
}

absl::Status Connection::Call::outcome(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  if (status.ok() || !status.error_details().empty()) {
    connection_.reached_ = true;
    if (code == grpc::UNAVAILABLE) cause_ = Break::regrouping;
  } else if (stop_.stop_requested()) {
    return interrupted();
  } else if (watch_.alarm().stop_requested()) {
    cause_ = Break::silence;
    return absl::UnavailableError(absl::StrCat("the daemon at ", connection_.access_.address,
                                               " has not answered for ", connection_.patience_.count(),
                                               " s"));
  } else if (code == grpc::UNAVAILABLE || code == grpc::CANCELLED || code == grpc::UNKNOWN) {
    cause_ = Break::connection;
    // gRPC's texts end in the cause, after layers of its own.
    const std::string& text = status.error_message();
    const std::size_t colon = text.rfind(": ");
    return absl::UnavailableError(absl::StrCat("the daemon at ", connection_.access_.address,
                                               connection_.reached_ ? " was lost (" : " cannot be reached (",
                                               colon == std::string::npos ? text : text.substr(colon + 2),
                                               ")"));
  }
  if (status.ok()) return absl::OkStatus();
  return status_with(static_cast<absl::StatusCode>(code), error_from(status));
}

Connection::Connection(ClusterAccess access, std::string directory, std::chrono::seconds patience)
    : access_(std::move(access)),
      directory_(std::move(directory)),
      published_(published_in(directory_)),
      patience_(patience),
      stub_(v1::Tileyard::NewStub(open_channel(access_.address, access_.certificate))),
      probe_stub_(v1::Tileyard::NewStub(open_channel(access_.address, access_.certificate))),
      watchdog_([this](const std::stop_token& stop) { return answers(stop); }, patience) {}

void Connection::expect_cluster(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  // gRPC aborts on a header with other bytes.
  if (cluster_id_.empty() && std::ranges::all_of(id, [](char c) { return c >= ' ' && c <= '~'; }))
    cluster_id_ = id;
}

void Connection::introduce(grpc::ClientContext& context) {
  authorize(context, access_.token);
  const std::scoped_lock lock(mutex_);
  if (!cluster_id_.empty()) context.AddMetadata("tileyard-cluster", cluster_id_);
}

grpc::Status Connection::probe(v1::Tileyard::Stub& stub, bool reconnect, const std::stop_token& stop,
                               v1::Cluster& reply) {
  grpc::ClientContext context;
  introduce(context);
  context.set_wait_for_ready(reconnect);
  context.set_deadline(std::chrono::system_clock::now() + Watchdog::kProbeTime);
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  return stub.GetCluster(&context, {}, &reply);
}

bool Connection::answers(const std::stop_token& stop) {
  v1::Cluster reply;
  const grpc::Status status = probe(*probe_stub_, false, stop, reply);
  return status.ok() || !status.error_details().empty();
}

// A daemon that this client has never reached may have been gone for days, so only a launcher that is
// certainly alive is worth a long wait then.
std::chrono::seconds Connection::time_to_come_back(Break cause) const {
  if (cause == Break::regrouping) return 5s;
  const Supervision supervision = supervision_of(directory_);
  const std::string published = published_in(directory_);
  if (supervision == Supervision::none || (!published.empty() && published != published_)) return 0s;
  if (cause == Break::silence) return reached_ && supervision != Supervision::unknown ? 15s : 0s;
  if (supervision == Supervision::unknown) return reached_ ? 10s : 0s;
  return reached_ || supervision == Supervision::local ? 60s : 3s;
}

// It counts probes, not time, so a pause of this process is not held against the cluster.
std::optional<v1::Cluster> Connection::await_comeback(Break cause, const std::stop_token& stop) {
  for (int probes = 0; probes < time_to_come_back(cause) / Watchdog::kProbeTime; ++probes) {
    v1::Cluster cluster;
    const grpc::Status status = probe(*stub_, cause != Break::regrouping, stop, cluster);
    if (status.ok() && !cluster.has_error()) return cluster;
    if (status.ok() || !status.error_details().empty() || stop.stop_requested()) break;
    if (cause == Break::regrouping && status.error_code() != grpc::DEADLINE_EXCEEDED)
      cause = Break::connection;
  }
  return std::nullopt;
}

absl::Status Connection::persist(const std::stop_token& stop,
                                 const std::function<absl::Status(Call&)>& attempt,
                                 const std::function<bool()>& repeatable) {
  std::pair<std::int64_t, std::int32_t> last_state;
  for (int attempts = 1;; ++attempts) {
    const Clock::time_point start = Clock::now();
    std::optional<Call> call(std::in_place, *this, stop);
    absl::Status status = attempt(*call);
    const Break cause = call->cause();
    call.reset();
    if (status.ok() || cause == Break::none || (repeatable && !repeatable())) return status;
    if (cause != Break::regrouping && Clock::now() - start > kSoundConnection) attempts = 1;
    const std::optional<v1::Cluster> cluster = await_comeback(cause, stop);
    if (stop.stop_requested()) return interrupted();
    if (!cluster) return status;
    const std::pair state(cluster->pid(), cluster->recoveries());
    if (std::exchange(last_state, state) != state) attempts = 1;
    if (attempts > kAttemptsInOneState) return status;
    // The daemon may not have noticed the loss of an agent yet.
    std::this_thread::sleep_for(100ms * (attempts - 1));
  }
}

std::string new_request_id() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
}

}  // namespace tileyard
