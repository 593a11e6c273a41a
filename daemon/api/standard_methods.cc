// gRPC's standard services: health and reflection.
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <grpc/health/v1/health.pb.h>
#include <grpc/reflection/v1/reflection.pb.h>

#include "daemon/api/handler.h"
#include "daemon/calls/failure.h"
#include "daemon/membership/membership.h"

namespace tileyard {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

constexpr std::array kServices = {"tileyard.v1.Tileyard", "grpc.health.v1.Health",
                                  "grpc.reflection.v1.ServerReflection"};

HealthCheckResponse health_of(Cluster& cluster, const std::string& service) {
  const bool ready = cluster.membership().state() == v1::Cluster::READY;
  HealthCheckResponse response;
  response.set_status(ready ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
  if (!service.empty() && service != kServices[0]) response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  return response;
}

absl::StatusOr<HealthCheckResponse> check_health(Cluster& cluster, const HealthCheckRequest& request) {
  HealthCheckResponse response = health_of(cluster, request.service());
  if (response.status() != HealthCheckResponse::SERVICE_UNKNOWN) return response;
  return failure(v1::Error::NOT_FOUND, "there is no service ", in_quotes(request.service()));
}

class WatchHealth : public HandlerOf<HealthCheckRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    service_ = request.service();
    look();
  }

  void look() override {
    Membership& membership = cluster().membership();
    const HealthCheckResponse response = health_of(cluster(), service_);
    if (std::exchange(last_, response.status()) != response.status()) call().write(response);
    if (membership.state() == v1::Cluster::STOPPING) return finish(membership.error());
    membership.changed().wait(wake());
  }

  std::string service_;
  HealthCheckResponse::ServingStatus last_ = HealthCheckResponse::UNKNOWN;
};

// The file, and then all that it imports.
void add_files(const FileDescriptor* first, ServerReflectionResponse& response) {
  std::vector<const FileDescriptor*> files = {first};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& file = *files[next];
    google::protobuf::FileDescriptorProto message;
    file.CopyTo(&message);
    file.CopyJsonNameTo(&message);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(message.SerializeAsString());
    for (int k = 0; k < file.dependency_count(); ++k) {
      if (std::ranges::count(files, file.dependency(k)) == 0) files.push_back(file.dependency(k));
    }
  }
}

ServerReflectionResponse reflect(const ServerReflectionRequest& request) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool.FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol()) {
    const std::string& symbol = request.file_containing_symbol();
    // The pool loads a file only when asked for one of its top-level names, which a method is not.
    pool.FindServiceByName(symbol.substr(0, symbol.rfind('.')));
    file = pool.FindFileContainingSymbol(symbol);
  }
  const std::string& extended = request.all_extension_numbers_of_type();
  if (file != nullptr) {
    add_files(file, response);
  } else if (request.has_list_services()) {
    for (const char* name : kServices)
      response.mutable_list_services_response()->add_service()->set_name(name);
  } else if (!extended.empty() && pool.FindMessageTypeByName(extended) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(extended);
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  return response;
}

class Reflection : public HandlerOf<ServerReflectionRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override { call().write(reflect(request)); }
  void on_sent() override { call().read(); }
  void on_end_of_stream() override { finish(absl::OkStatus()); }
};

}  // namespace

void add_standard_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(answered_by<check_health>("Check", monitor, "/grpc.health.v1.Health/"));
  methods.push_back(handled_by<WatchHealth>("Watch", monitor, "/grpc.health.v1.Health/"));
  for (const char* service :
       {"/grpc.reflection.v1.ServerReflection/", "/grpc.reflection.v1alpha.ServerReflection/"}) {
    methods.push_back(handled_by<Reflection>("ServerReflectionInfo", monitor, service));
  }
}

}  // namespace tileyard
