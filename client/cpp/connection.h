// The gRPC side of a Client. Only the files of this library include this.
#pragma once

#include <absl/status/status.h>
#include <tileyard/v1/tileyard.grpc.pb.h>

#include <atomic>
#include <optional>

#include "client/cpp/watchdog.h"
#include "core/cluster_directory.h"

namespace tileyard {

// Shared by all threads that use a Client.
class Connection {
 public:
  // What ended an RPC that another might get through.
  enum class Break : std::uint8_t { none, connection, silence, regrouping };

  // One RPC, from its start until after its last status. It belongs to the calling thread.
  class Call {
   public:
    Call(Connection& connection, const std::stop_token& stop);

    grpc::ClientContext* context() { return &context_; }
    // What the RPC's status means to the caller.
    absl::Status outcome(const grpc::Status& status);
    // As `outcome` found.
    Break cause() const { return cause_; }

   private:
    struct Cancel {
      grpc::ClientContext& context;
      void operator()() const { context.TryCancel(); }
    };

    Connection& connection_;
    grpc::ClientContext context_;
    std::stop_token stop_;
    Watchdog::Watch watch_;
    std::stop_callback<Cancel> on_stop_;
    std::stop_callback<Cancel> on_alarm_;
    Break cause_ = Break::none;
  };

  // `directory` may be empty.
  Connection(ClusterAccess access, std::string directory, std::chrono::seconds patience);

  v1::Tileyard::Stub& stub() { return *stub_; }
  // From now on, any other cluster at this address refuses the calls. Only the first id counts.
  void expect_cluster(const std::string& id);

  // Makes the attempt, and again after each break from which the cluster comes back, unless `repeatable` is
  // given and says no.
  absl::Status persist(const std::stop_token& stop, const std::function<absl::Status(Call&)>& attempt,
                       const std::function<bool()>& repeatable = {});

 private:
  void introduce(grpc::ClientContext& context);
  grpc::Status probe(v1::Tileyard::Stub& stub, bool reconnect, const std::stop_token& stop,
                     v1::Cluster& reply);
  bool answers(const std::stop_token& stop);
  std::chrono::seconds time_to_come_back(Break cause) const;
  std::optional<v1::Cluster> await_comeback(Break cause, const std::stop_token& stop);

  const ClusterAccess access_;
  const std::string directory_;
  const std::string published_;  // what that said of its cluster at first
  const std::chrono::seconds patience_;
  const std::unique_ptr<v1::Tileyard::Stub> stub_;
  // On a connection of its own, so that a probe never queues behind an upload.
  const std::unique_ptr<v1::Tileyard::Stub> probe_stub_;
  std::atomic<bool> reached_ = false;
  std::mutex mutex_;
  std::string cluster_id_;
  Watchdog watchdog_;
};

// For a submission that has none, so that repeating it never makes a second job.
std::string new_request_id();

}  // namespace tileyard
