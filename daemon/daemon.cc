#include "daemon/daemon.h"

#include <thread>

#include "core/cluster_directory.h"
#include "core/version.h"
#include "daemon/directory_claim.h"
#include "daemon/log.h"
#include "daemon/metrics_server.h"
#include "daemon/server.h"
#include "daemon/state/cluster.h"
#include "daemon/state/metrics.h"
#include "daemon/stop_events.h"

namespace tileyard {
namespace {

// Clients check this name in place of the address, which may be that of a tunnel.
constexpr const char* kCertificateName = "tileyard";
constexpr const char* kMetricsAddressFile = "metrics-address";

// Where the daemon listens, and how it and its callers prove who they are.
struct Front {
  Endpoint api;
  std::optional<Endpoint> metrics;
  Tokens tokens;
  std::optional<TlsIdentity> tls;
};

absl::StatusOr<Front> prepare_front(const DaemonOptions& options) {
  const auto api = Endpoint::parse(options.listen);
  if (!api.ok()) return api.status();
  const auto tokens = options.token_file.empty() ? Tokens::random() : Tokens::from_file(options.token_file);
  if (!tokens.ok()) return tokens.status();
  Front front{*api, std::nullopt, *tokens, std::nullopt};
  if (!options.metrics_listen.empty()) {
    const auto metrics = Endpoint::parse(options.metrics_listen);
    if (!metrics.ok()) return metrics.status();
    front.metrics = *metrics;
  }
  const bool exposed = !api->loopback || (front.metrics && !front.metrics->loopback);
  if (!exposed && options.tls_certificate.empty()) return front;
  const auto tls = options.tls_certificate.empty()
                       ? TlsIdentity::generate(kCertificateName)
                       : TlsIdentity::from_files(options.tls_certificate, options.tls_key);
  if (!tls.ok()) return tls.status();
  front.tls = *tls;
  return front;
}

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

absl::Status publish_access(const DirectoryClaim& directory, const Front& front, const std::string& address) {
  absl::Status status = directory.publish(kTokenFile, front.tokens.token() + "\n");
  status.Update(directory.publish(kReadTokenFile, front.tokens.read_token() + "\n"));
  if (front.tls) status.Update(directory.publish(kCertificateFile, front.tls->certificate));
  return status.ok() ? directory.publish(kAddressFile, address + "\n") : status;
}

absl::StatusOr<std::unique_ptr<MetricsServer>> start_metrics(Strand& strand, Cluster& cluster,
                                                             const Front& front,
                                                             const DirectoryClaim& directory) {
  std::error_code ignored;
  std::filesystem::remove(directory.path() / kMetricsAddressFile, ignored);
  if (!front.metrics) return nullptr;
  const auto render = [&strand, &cluster] {
    std::string text;
    strand.run([&] { text = prometheus_text(cluster); });
    return text;
  };
  auto server = MetricsServer::start(*front.metrics, front.tokens,
                                     front.metrics->loopback ? std::nullopt : front.tls, render);
  if (!server.ok()) return server;
  absl::Status status =
      directory.publish(kMetricsAddressFile, front.metrics->published((*server)->port()) + "\n");
  if (!status.ok()) return status;
  return server;
}

// Serves until the cluster stops, for whatever reason.
absl::Status serve(const DaemonOptions& options, const DirectoryClaim& directory, const StopEvents& events) {
  const auto front = prepare_front(options);
  if (!front.ok()) return front.status();

  Strand strand;
  std::optional<Cluster> cluster;
  std::string reason;
  strand.run([&] {
    cluster.emplace(strand, options.settings, [&](const std::string& why) {
      reason = why;
      events.interrupt();
    });
  });
  const Handle destroy_in_a_turn([&] { strand.run([&] { cluster.reset(); }); });
  const std::jthread clock([&](const std::stop_token& stop) { strand.keep_time(stop); });
  const auto metrics = start_metrics(strand, *cluster, *front, directory);
  if (!metrics.ok()) return metrics.status();
  const auto server =
      Server::start(strand, *cluster, front->tokens, front->api, front->tls, 2 * options.settings.patience);
  if (!server.ok()) return server.status();

  const std::string address = front->api.published((*server)->port());
  strand.run([&] { cluster->set_address(address); });
  options.settings.log(absl::StrCat("Tileyard ", kVersion, " listens on ", address,
                                    front->tls ? " with TLS" : "", ", for ", options.settings.agents,
                                    " agents"));
  absl::Status status = publish_access(directory, *front, address);
  const std::optional<std::string> event = status.ok() ? events.wait() : std::string(status.message());
  strand.run([&] { cluster->stop(event.value_or("")); });  // which leaves an earlier reason as it is
  directory.withdraw(reason);
  return status;
}

}  // namespace

absl::Status run_daemon(DaemonOptions options) {
  const StopEvents events(options.lifeline);
  const auto directory = DirectoryClaim::take(options.directory);
  if (!directory.ok()) return directory.status();
  auto log = open_log(directory->path() / kDaemonLogFile);
  absl::Status status = log.status();
  status.Update(resolve_data_roots(options.settings.data_roots));
  if (log.ok()) options.settings.log = *std::move(log);
  if (status.ok()) status = serve(options, *directory, events);
  if (!status.ok()) directory->withdraw(std::string(status.message()));
  options.settings.log = nullptr;
  if (options.temporary && status.ok()) directory->remove_directory();
  return status;
}

}  // namespace tileyard
