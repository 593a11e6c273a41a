#include "daemon/daemon.h"

#include <google/protobuf/text_format.h>

#include <thread>

#include "core/cluster_directory.h"
#include "core/version.h"
#include "daemon/cluster/cluster.h"
#include "daemon/cluster/metrics.h"
#include "daemon/cluster_disks.h"
#include "daemon/entrance.h"
#include "daemon/log.h"
#include "daemon/metrics_server.h"
#include "daemon/server.h"
#include "daemon/stop_events.h"

namespace tileyard {
namespace {

// The kernel may lend a dead daemon's port to another connection for a moment.
constexpr int kAttemptsAtOldPort = 20;
constexpr std::chrono::milliseconds kPauseAtOldPort{250};

// Agents compare paths with these after following links, so the roots must hold none.
absl::Status resolve_data_roots(std::vector<std::string>& roots) {
  for (std::string& root : roots) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::canonical(root, error);
    if (error || !std::filesystem::is_directory(resolved, error)) {
      return absl::InvalidArgumentError("the data root " + root + " is not a directory");
    }
    root = resolved;
  }
  return absl::OkStatus();
}

template <class Start>
auto start_listening(const DaemonOptions& options, const Start& start) {
  const int attempts = options.settings.start == Settings::Start::restart ? kAttemptsAtOldPort : 1;
  for (int attempt = 1;; ++attempt) {
    auto server = start();
    if (server.ok() || attempt == attempts) return server;
    std::this_thread::sleep_for(kPauseAtOldPort);
  }
}

absl::StatusOr<std::unique_ptr<MetricsServer>> start_metrics(Strand& strand, Cluster& cluster,
                                                             const Entrance& entrance,
                                                             const DirectoryClaim& directory) {
  if (!entrance.metrics) return nullptr;
  const auto render = [&strand, &cluster] {
    std::string text;
    strand.run([&] { text = prometheus_text(cluster); });
    return text;
  };
  auto server = MetricsServer::start(*entrance.metrics, entrance.tokens,
                                     entrance.metrics->loopback ? std::nullopt : entrance.tls, render);
  std::error_code ignored;
  if (!server.ok() || std::filesystem::exists(directory.path() / kMetricsAddressFile, ignored)) return server;
  absl::Status status =
      directory.publish(kMetricsAddressFile, entrance.metrics->published((*server)->port()) + "\n");
  if (!status.ok()) return status;
  return server;
}

// Serves until the cluster stops, for whatever reason, which then stands in `reason`.
absl::Status serve(const DaemonOptions& options, const Entrance& entrance, const DirectoryClaim& directory,
                   const StopEvents& events, Strand& strand, Cluster& cluster, const StopReason& reason) {
  const std::jthread clock([&](const std::stop_token& stop) { strand.keep_time(stop); });
  const auto metrics =
      start_listening(options, [&] { return start_metrics(strand, cluster, entrance, directory); });
  if (!metrics.ok()) return metrics.status();
  const auto server = start_listening(options, [&] {
    return Server::start(strand, cluster, entrance.tokens, entrance.api, entrance.tls,
                         2 * options.settings.patience);
  });
  if (!server.ok()) return server.status();

  const std::string address = entrance.api.published((*server)->port());
  strand.run([&] { cluster.set_address(address); });
  options.settings.log(absl::StrCat("Tileyard ", kVersion, " listens on ", address,
                                    entrance.tls ? " with TLS" : "", ", for ", options.settings.agents,
                                    " agents"));
  const auto stop = [&](std::string_view why) { strand.run([&] { cluster.stop({std::string(why)}); }); };
  absl::Status status = entrance.publish(directory, options, address);
  if (!status.ok()) stop(status.message());
  while (const auto event = events.wait([&] { strand.run([&] { cluster.request_checkpoint(); }); }))
    stop(*event);
  if (reason.restart) status.Update(directory.publish(kRestartFile, ""));
  directory.withdraw(reason.text);
  return status;
}

// Gives the cluster its disks, and takes them back.
absl::Status run_cluster(DaemonOptions& options, const DirectoryClaim& directory, const StopEvents& events) {
  const auto entrance = Entrance::prepare(options);
  if (!entrance.ok()) return entrance.status();
  Strand strand;
  const auto disks = ClusterDisks::open(options);
  if (!disks.ok()) return disks.status();

  std::optional<Cluster> cluster;
  StopReason reason;
  const auto on_stop = [&](const StopReason& why) {
    reason = why;
    events.interrupt();
  };
  strand.run([&] { cluster.emplace(strand, options.settings, on_stop, (*disks)->take_contents()); });
  absl::Status status = serve(options, *entrance, directory, events, strand, *cluster, reason);
  if (!status.ok()) strand.run([&] { cluster->stop({std::string(status.message())}); });
  bool keep = false;
  std::map<std::string, int> links;
  strand.run([&] {
    keep = options.journal && cluster->keeps_work();
    links = cluster->links_at_stop();
    cluster.reset();
  });
  if (!keep) status.Update((*disks)->discard());
  for (const auto& [path, keepers] : links) {
    if (!keep || keepers == 0) unlink(path.c_str());
  }
  return status;
}

}  // namespace

absl::StatusOr<std::string> describe_work(const DaemonOptions& options) {
  const auto directory = DirectoryClaim::take(options.directory);
  if (!directory.ok()) return directory.status();
  const absl::StatusOr<internal::KeptWork> work = ClusterDisks::describe(options);
  if (!work.ok()) return work.status();
  std::string text;
  if (!google::protobuf::TextFormat::PrintToString(*work, &text))
    return absl::InternalError("cannot print the work");
  return text;
}

absl::Status erase_work(const DaemonOptions& options) {
  const auto directory = DirectoryClaim::take(options.directory);
  return directory.ok() ? ClusterDisks::erase(options) : directory.status();
}

absl::Status run_daemon(DaemonOptions options) {
  const StopEvents events(options.lifeline);
  const auto directory = DirectoryClaim::take(options.directory);
  if (!directory.ok()) return directory.status();
  if (options.settings.start != Settings::Start::restart) directory->clear();
  auto log = open_log(directory->path() / kDaemonLogFile);
  absl::Status status = log.status();
  status.Update(resolve_data_roots(options.settings.data_roots));
  if (log.ok()) options.settings.log = *std::move(log);
  if (status.ok()) status = run_cluster(options, *directory, events);
  if (!status.ok()) directory->withdraw(std::string(status.message()));
  options.settings.log = nullptr;
  if (options.temporary && status.ok()) directory->remove_directory();
  return status;
}

}  // namespace tileyard
