#include "client/cli/reports/version_report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/runtime_version.h>
#include <grpcpp/version_info.h>

#include "client/cli/processes/process.h"
#include "client/cli/processes/program_output.h"
#include "client/cli/terminal/failure.h"
#include "core/version.h"

namespace tileyard {
namespace {

// As the agent finds them now, which may be a site's libfabric. They follow a line about the agent itself.
void add_libraries_of_agent(std::vector<std::pair<std::string, std::string>>& libraries) try {
  const ProgramOutput answer = output_of({sibling_program("tileyard-agent"), "--version"});
  if (answer.exit != 0) warn(answer.errors);
  const std::vector<std::string> lines = absl::StrSplit(answer.text, '\n');
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::pair<std::string, std::string> library = absl::StrSplit(lines[i], ' ');
    libraries.push_back(library);
  }
} catch (const Failure& failure) {
  warn(failure.what());
}

}  // namespace

Report version_report() {
  // Protobuf packs its version as MMmmmppp.
  constexpr int kProtobuf = PROTOBUF_VERSION;
  std::vector<std::pair<std::string, std::string>> libraries = {
      {"grpc", GRPC_CPP_VERSION_STRING},
      {"protobuf", absl::StrCat(kProtobuf / 1'000'000, ".", kProtobuf / 1000 % 1000, ".", kProtobuf % 1000)}};
  add_libraries_of_agent(libraries);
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
