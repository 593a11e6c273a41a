// What both ends of a gRPC connection to the daemon agree on: channel settings, credentials and errors.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <tileyard/v1/error.pb.h>

#include <memory>
#include <string>

namespace tileyard {

// The daemon refuses a larger message from a client.
inline constexpr int kMaxRequestBytes = 4 << 20;
// Longer error texts are cut, since they travel in trailers.
inline constexpr std::size_t kMaxErrorBytes = 1000;

// gRPC's own resolver knows only /etc/hosts and DNS, and not such sources of names as Slurm's. Call this
// while the process has one thread.
void use_system_resolver();

// A channel with its own connection, which ignores proxies and notices a dead daemon within half a minute.
// With a certificate it uses TLS, and accepts only a server that presents the first one in `certificate_pem`.
std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const std::string& certificate_pem);

void authorize(grpc::ClientContext& context, const std::string& token);

// The canonical code of the error's reason, with the error in the details.
grpc::Status to_status(const v1::Error& error);
// The error in a failed call's details, or else the nearest to its code and text.
v1::Error error_from(const grpc::Status& status);

}  // namespace tileyard
