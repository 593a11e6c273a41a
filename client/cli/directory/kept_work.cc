#include "client/cli/directory/kept_work.h"

#include <absl/strings/strip.h>
#include <google/protobuf/text_format.h>

#include "client/cli/processes/program_output.h"
#include "client/cli/terminal/failure.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

absl::StatusOr<std::string> ask_daemon(const ClusterLocation& location, const char* option) try {
  const ProgramOutput answer =
      output_of({sibling_program("tileyard-daemon"), "--cluster", location.directory, option});
  if (answer.exit == 0) return answer.text;
  return absl::FailedPreconditionError(absl::StripPrefix(answer.errors, "tileyard-daemon: "));
} catch (const std::exception& error) {
  return absl::FailedPreconditionError(error.what());
}

}  // namespace

absl::StatusOr<internal::KeptWork> kept_work_in(const ClusterLocation& location) {
  const absl::StatusOr<std::string> text = ask_daemon(location, "--describe");
  if (!text.ok()) return text.status();
  internal::KeptWork work;
  if (google::protobuf::TextFormat::ParseFromString(*text, &work)) return work;
  return absl::FailedPreconditionError("tileyard-daemon is of another release");
}

void erase_work_in(const ClusterLocation& location) { must_accept(ask_daemon(location, "--erase")); }

std::string kept_work_text(const internal::KeptWork& work) {
  return absl::StrCat(counted(work.arrays(), "array"), " and ", counted(work.jobs(), "unfinished job"),
                      ", in ", format_bytes(static_cast<double>(work.bytes())));
}

void add_kept_work(const internal::KeptWork& work, JsonObject& json) {
  json.set("array_count", work.arrays());
  json.set("job_count", work.jobs());
  json.set("bytes", work.bytes());
}

}  // namespace tileyard
