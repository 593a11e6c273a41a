#include "client/cli/version_report.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/runtime_version.h>
#include <grpcpp/version_info.h>

#include "core/version.h"

namespace tileyard {

Report version_report() {
  // Protobuf packs its version as MMmmmppp.
  constexpr int kProtobuf = PROTOBUF_VERSION;
  const std::vector<std::pair<std::string, std::string>> libraries = {
      {"grpc", GRPC_CPP_VERSION_STRING},
      {"protobuf", absl::StrCat(kProtobuf / 1'000'000, ".", kProtobuf / 1000 % 1000, ".", kProtobuf % 1000)}};
  Report report{{{"version", kVersion}, {"api", "tileyard.v1"}, {"protocol", kProtocolVersion}},
                absl::StrCat("tileyard ", kVersion, "\napi tileyard.v1\nprotocol ", kProtocolVersion, "\n")};
  JsonObject versions;
  for (const auto& [name, version] : libraries) {
    versions.set(name, version);
    absl::StrAppend(&report.text, name, " ", version, "\n");
  }
  report.json.set("libraries", versions);
  return report;
}

}  // namespace tileyard
