#include "daemon/entrance.h"

#include <absl/strings/numbers.h>

#include "core/cluster_directory.h"

namespace tileyard {
namespace {

// Clients check this name in place of the address, which may be that of a tunnel.
constexpr const char* kCertificateName = "tileyard";

bool restarted(const DaemonOptions& options) { return options.settings.start == Settings::Start::restart; }

std::string path_of(const DaemonOptions& options, const char* name) { return options.directory + "/" + name; }

absl::StatusOr<Endpoint> choose_endpoint(const DaemonOptions& options, const std::string& text,
                                         const char* published_in) {
  auto endpoint = Endpoint::parse(text);
  if (!endpoint.ok() || !restarted(options)) return endpoint;
  const std::string address = read_trimmed_file(path_of(options, published_in)).value_or("");
  if (!absl::SimpleAtoi(address.substr(address.rfind(':') + 1), &endpoint->port)) {
    return absl::FailedPreconditionError("no daemon has died in " + options.directory +
                                         ", so none can be restarted: use --resume");
  }
  return endpoint;
}

absl::StatusOr<Tokens> choose_tokens(const DaemonOptions& options) {
  if (restarted(options)) return Tokens::from_file(path_of(options, kTokenFile));
  return options.token_file.empty() ? Tokens::random() : Tokens::from_file(options.token_file);
}

absl::StatusOr<TlsIdentity> choose_identity(const DaemonOptions& options) {
  if (!options.tls_certificate.empty())
    return TlsIdentity::from_files(options.tls_certificate, options.tls_key);
  if (!restarted(options)) return TlsIdentity::generate(kCertificateName);
  return TlsIdentity::from_files(path_of(options, kCertificateFile), path_of(options, kKeyFile));
}

}  // namespace

absl::StatusOr<Entrance> Entrance::prepare(const DaemonOptions& options) {
  const auto api = choose_endpoint(options, options.listen, kAddressFile);
  if (!api.ok()) return api.status();
  const auto tokens = choose_tokens(options);
  if (!tokens.ok()) return tokens.status();
  Entrance entrance{*api, std::nullopt, *tokens, std::nullopt};
  if (!options.metrics_listen.empty()) {
    const auto metrics = choose_endpoint(options, options.metrics_listen, kMetricsAddressFile);
    if (!metrics.ok()) return metrics.status();
    entrance.metrics = *metrics;
  }
  const bool exposed = !api->loopback || (entrance.metrics && !entrance.metrics->loopback);
  if (!exposed && options.tls_certificate.empty()) return entrance;
  const auto tls = choose_identity(options);
  if (!tls.ok()) return tls.status();
  entrance.tls = *tls;
  return entrance;
}

absl::Status Entrance::publish(const DirectoryClaim& directory, const DaemonOptions& options,
                               const std::string& address) const {
  if (restarted(options)) return absl::OkStatus();  // which also works on a full disk
  absl::Status status = directory.publish(kTokenFile, tokens.token() + "\n");
  status.Update(directory.publish(kReadTokenFile, tokens.read_token() + "\n"));
  if (tls) status.Update(directory.publish(kCertificateFile, tls->certificate));
  if (tls && options.journal && options.tls_key.empty()) status.Update(directory.publish(kKeyFile, tls->key));
  return status.ok() ? directory.publish(kAddressFile, address + "\n") : status;
}

}  // namespace tileyard
