// A command's connection to a cluster: one that is running, or a private one started for it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/cli/launching/launcher.h"
#include "client/cpp/lease.h"

namespace tileyard {

// The main thread owns it. Destroying it frees the command's temporaries, and stops a private cluster.
class Session {
 public:
  // The cluster that the arguments name, or the one in the default directory. Empty if none is named and none
  // runs there; throws a Failure if there should be one and it does not answer.
  static std::optional<Session> find(const Arguments& arguments);
  // The same, but there must be one.
  static Session connect(const Arguments& arguments);
  // The same, or else a private cluster. Either way it is ready for work.
  static Session for_computing(const Arguments& arguments);
  // Like `connect`, and ready for work.
  static Session connect_ready(const Arguments& arguments);
  // One that this command has started, and that goes with the session.
  static Session in(std::unique_ptr<LaunchedCluster> cluster);
  // The options that `for_computing` reads.
  static Options options() { return LaunchOptions::options("Options of a private cluster"); }

  // Its calls end when the command is interrupted.
  Client client() const;
  // Its calls do not, for tidying up.
  const Client& steady_client() const { return client_; }
  // As it was when the session began.
  const v1::Cluster& cluster() const { return cluster_; }
  const std::string& directory() const { return directory_; }
  bool is_private() const { return private_cluster_ != nullptr; }
  // A private cluster with a journal, whose jobs an interruption leaves for a later command.
  bool is_resumable() const { return is_private() && !private_cluster_->is_temporary(); }
  // The memory and the disk of all agents together.
  std::int64_t capacity() const;

  // The lease that the command's arrays and jobs hang on. Empty in a private cluster, which needs none.
  std::string lease();
  // A name for a temporary array that no other client has.
  static std::string temporary_name();
  static constexpr const char* kTemporaryPrefix = "tmp-";

 private:
  Session(Client client, std::string directory, v1::Cluster cluster);
  void await_ready(const Arguments& arguments);

  std::unique_ptr<LaunchedCluster> private_cluster_;
  Client client_;
  std::string directory_;
  v1::Cluster cluster_;
  std::unique_ptr<Lease> lease_;
};

}  // namespace tileyard
