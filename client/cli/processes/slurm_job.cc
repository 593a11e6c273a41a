#include "client/cli/processes/slurm_job.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "client/cli/processes/program_output.h"
#include "core/cluster_directory.h"
#include "core/formats/output/atomic_file.h"

namespace tileyard {
namespace {

bool is_id(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

bool is_one_of(const std::string& state, std::initializer_list<std::string_view> states) {
  return std::ranges::find(states, state) != states.end();
}

std::string& directory_in_use() {
  static std::string directory;
  return directory;
}

}  // namespace

void blame_slurm_for_loss_of(const std::string& directory) { directory_in_use() = directory; }

Failure with_slurm_cause(Failure failure) {
  if (failure.exit != Exit::no_cluster || directory_in_use().empty()) return failure;
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(directory_in_use());
  if (job && job->queued()) failure.remedy = job->describe() + ".";
  if (job && job->over() && !absl::StrContains(failure.what(), job->describe()))
    failure.remedy = absl::StrCat(job->describe(), failure.remedy.empty() ? "." : ". ", failure.remedy);
  return failure;
}

std::string current_slurm_job() {
  const char* id = std::getenv("SLURM_JOB_ID");
  return id != nullptr && is_id(id) ? id : "";
}

std::optional<SlurmJob> SlurmJob::find(const std::string& id) try {
  const ProgramOutput answer =
      output_of({"squeue", "--noheader", "--states=all", "--jobs=" + id, "--format=%T|%r|%S"});
  if (answer.exit != 0 && !absl::StrContains(answer.errors, "Invalid job id")) return std::nullopt;
  std::vector<std::string> fields = absl::StrSplit(answer.text, absl::ByAnyChar("|\n"));
  fields.resize(3);
  return SlurmJob{id, fields[0], fields[1], fields[2]};
} catch (const Failure&) {  // this host has no squeue
  return std::nullopt;
}

std::optional<SlurmJob> SlurmJob::of_cluster(const std::string& directory) {
  const std::string id = read_trimmed_file(absl::StrCat(directory, "/", kSlurmJobFile)).value_or("");
  return is_id(id) ? find(id) : std::nullopt;
}

void SlurmJob::note_in(const std::string& directory, const std::string& id) {
  const std::string path = absl::StrCat(directory, "/", kSlurmJobFile);
  unlink(absl::StrCat(directory, "/", kDismissedFile).c_str());
  if (id.empty()) return (void)unlink(path.c_str());
  AtomicFile file = must_accept(AtomicFile::create(path));
  must_accept(file.append(id + "\n"));
  must_accept(file.commit());
}

bool SlurmJob::queued() const { return is_one_of(state, {"PENDING", "CONFIGURING", "REQUEUED"}); }

bool SlurmJob::over() const {
  return is_one_of(state, {"", "COMPLETING", "COMPLETED", "CANCELLED", "TIMEOUT", "FAILED", "NODE_FAIL",
                           "PREEMPTED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"});
}

std::string SlurmJob::describe() const {
  const std::string job = "Slurm job " + id;
  const std::string words = absl::StrReplaceAll(absl::AsciiStrToLower(state), {{"_", " "}});
  if (over() && (state == "TIMEOUT" || reason == "TimeLimit")) return job + " reached its time limit";
  if (state == "CANCELLED" || state == "PREEMPTED") return job + " was " + words;
  if (state == "COMPLETING") return job + " was cancelled or has ended";
  if (state.empty() || state == "COMPLETED") return job + " has ended";
  if (over()) return absl::StrCat(job, " has ended (", words, ")");
  std::string text = job + " is " + words;
  if (queued() && reason != "None") absl::StrAppend(&text, " (", reason, ")");
  if (queued() && start_time != "N/A") absl::StrAppend(&text, ", and may start at ", start_time);
  return text;
}

void SlurmJob::cancel() const {
  const ProgramOutput answer = output_of({"scancel", id});
  if (answer.exit != 0) throw no_cluster("cannot cancel Slurm job ", id, ": ", answer.errors);
}

}  // namespace tileyard
