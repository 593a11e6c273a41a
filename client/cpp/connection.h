// The gRPC side of a Client. Only client.cc and streams.cc include this.
#pragma once

#include <absl/status/status.h>
#include <tileyard/v1/tileyard.grpc.pb.h>

#include <atomic>

#include "client/cpp/watchdog.h"
#include "core/cluster_directory.h"

namespace tileyard {

// Shared by all threads that use a Client.
class Connection {
 public:
  // One RPC, from its start until after its last status. It belongs to the calling thread.
  class Call {
   public:
    Call(Connection& connection, const std::stop_token& stop);

    grpc::ClientContext* context() { return &context_; }
    // What the RPC's status means to the caller.
    absl::Status outcome(const grpc::Status& status);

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
  };

  Connection(ClusterAccess access, std::chrono::seconds patience);

  v1::Tileyard::Stub& stub() { return *stub_; }

 private:
  bool answers(const std::stop_token& stop);

  const ClusterAccess access_;
  const std::chrono::seconds patience_;
  const std::unique_ptr<v1::Tileyard::Stub> stub_;
  // On a connection of its own, so that a probe never queues behind an upload.
  const std::unique_ptr<v1::Tileyard::Stub> probe_stub_;
  std::atomic<bool> reached_ = false;
  Watchdog watchdog_;
};

}  // namespace tileyard
