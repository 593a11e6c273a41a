#include "proto/transport.h"

#include <absl/strings/ascii.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <utf8_validity.h>

#include <algorithm>

namespace tileyard {
namespace {

// The base64 of the first certificate, so that line ends and comments do not matter.
std::string certificate_body(std::string_view pem) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  const std::size_t begin = pem.find(kBegin);
  if (begin == std::string_view::npos) return "";
  pem.remove_prefix(begin + kBegin.size());
  std::string body(pem.substr(0, pem.find('-')));
  std::erase_if(body, [](char c) { return absl::ascii_isspace(static_cast<unsigned char>(c)); });
  return body;
}

// Pinning holds for a site's certificate as for our own, whatever names it has and whoever signed it.
class PinnedCertificate : public grpc::experimental::ExternalCertificateVerifier {
 public:
  explicit PinnedCertificate(const std::string& pem) : body_(certificate_body(pem)) {}

  bool Verify(grpc::experimental::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*callback*/, grpc::Status* status) override {
    const grpc::string_ref presented = request->peer_cert();
    if (body_.empty() || certificate_body({presented.data(), presented.size()}) != body_) {
      *status = {grpc::StatusCode::UNAUTHENTICATED, "the server's certificate is not the cluster's"};
    }
    return true;
  }
  void Cancel(grpc::experimental::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  std::string body_;
};

std::shared_ptr<grpc::ChannelCredentials> pinned_credentials(const std::string& pem) {
  grpc::experimental::TlsChannelCredentialsOptions options;
  // Roots are not consulted, but without any, gRPC would spend time loading the system's.
  options.set_certificate_provider(std::make_shared<grpc::experimental::StaticDataCertificateProvider>(pem));
  options.watch_root_certs();
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  options.set_certificate_verifier(
      grpc::experimental::ExternalCertificateVerifier::Create<PinnedCertificate>(pem));
  return grpc::experimental::TlsCredentials(options);
}

grpc::StatusCode code_of(v1::Error::Reason reason) {
  switch (reason) {
    case v1::Error::INVALID_INPUT:
      return grpc::StatusCode::INVALID_ARGUMENT;
    case v1::Error::OUT_OF_MEMORY:
    case v1::Error::LIMIT_EXCEEDED:
    case v1::Error::DISK_FAILED:
      return grpc::StatusCode::RESOURCE_EXHAUSTED;
    case v1::Error::CANCELLED:
      return grpc::StatusCode::CANCELLED;
    case v1::Error::CLUSTER_LOST:
      return grpc::StatusCode::UNAVAILABLE;
    case v1::Error::NOT_FOUND:
      return grpc::StatusCode::NOT_FOUND;
    case v1::Error::WRONG_STATE:
      return grpc::StatusCode::FAILED_PRECONDITION;
    case v1::Error::DIVERGED:
      return grpc::StatusCode::INTERNAL;
    case v1::Error::UNAUTHENTICATED:
      return grpc::StatusCode::UNAUTHENTICATED;
    case v1::Error::PERMISSION_DENIED:
      return grpc::StatusCode::PERMISSION_DENIED;
    case v1::Error::DATA_LOST:
      return grpc::StatusCode::DATA_LOSS;
    default:
      return grpc::StatusCode::ABORTED;
  }
}

v1::Error::Reason reason_of(grpc::StatusCode code) {
  switch (code) {
    case grpc::StatusCode::INVALID_ARGUMENT:
      return v1::Error::INVALID_INPUT;
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
      return v1::Error::LIMIT_EXCEEDED;
    case grpc::StatusCode::CANCELLED:
      return v1::Error::CANCELLED;
    case grpc::StatusCode::UNAVAILABLE:
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return v1::Error::CLUSTER_LOST;
    case grpc::StatusCode::NOT_FOUND:
      return v1::Error::NOT_FOUND;
    case grpc::StatusCode::FAILED_PRECONDITION:
      return v1::Error::WRONG_STATE;
    case grpc::StatusCode::UNAUTHENTICATED:
      return v1::Error::UNAUTHENTICATED;
    case grpc::StatusCode::PERMISSION_DENIED:
      return v1::Error::PERMISSION_DENIED;
    case grpc::StatusCode::DATA_LOSS:
      return v1::Error::DATA_LOST;
    default:
      return v1::Error::FAILED;
  }
}

// Cuts between UTF-8 characters, since protobuf refuses half of one.
std::string shortened(const std::string& text, std::size_t limit) {
  if (text.size() <= limit) return text;
  const std::size_t whole = utf8_range::SpanStructurallyValid(text.substr(0, limit));
  return text.substr(0, whole) + "...";
}

}  // namespace

void use_system_resolver() { setenv("GRPC_DNS_RESOLVER", "native", 1); }

std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const std::string& certificate_pem) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);  // they would buffer the start of every stream
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1'000);
  arguments.SetMaxReceiveMessageSize(16 * kMaxRequestBytes);
  const auto credentials =
      certificate_pem.empty() ? grpc::InsecureChannelCredentials() : pinned_credentials(certificate_pem);
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

void authorize(grpc::ClientContext& context, const std::string& token) {
  // gRPC aborts on a header with other bytes. Such a token is wrong anyway, and the daemon says so.
  const bool printable = std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; });
  context.AddMetadata("authorization", "Bearer " + (printable ? token : "?"));
}

grpc::Status to_status(const v1::Error& error) {
  v1::Error bounded = error;
  bounded.set_message(shortened(error.message(), kMaxErrorBytes));
  bounded.set_task(shortened(error.task(), kMaxErrorBytes / 8));
  const grpc::StatusCode code = code_of(error.reason());
  v1::Status details;
  details.set_code(code);
  details.set_message(bounded.message());
  details.add_details()->PackFrom(bounded);
  return {code, bounded.message(), details.SerializeAsString()};
}

v1::Error error_from(const grpc::Status& status) {
  v1::Error error;
  v1::Status details;
  if (details.ParseFromString(status.error_details())) {
    for (const auto& detail : details.details()) {
      if (detail.UnpackTo(&error)) return error;
    }
  }
  error.set_reason(reason_of(status.error_code()));
  error.set_message(status.error_message());
  return error;
}

}  // namespace tileyard
