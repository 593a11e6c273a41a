#include "client/cli/launching/slurm_submission.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <filesystem>

#include "client/cli/directory/launch_record.h"
#include "client/cli/launching/supervisor.h"
#include "client/cli/processes/program_output.h"
#include "client/cli/terminal/interruption.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

std::string shell_command(const std::vector<std::string>& words) {
  std::string command = "trap '' USR1; exec";  // Slurm's warning may come at once
  for (const std::string& word : words)
    absl::StrAppend(&command, " '", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
  return command;
}

// What `tileyard` said last in the job's output, as the end of a sentence.
std::string last_complaint(const std::string& log) {
  constexpr std::string_view kPrefix = "tileyard: ";
  std::string complaint = "; see " + log;
  for (const std::string_view line : absl::StrSplit(read_trimmed_file(log).value_or(""), '\n')) {
    if (line.starts_with(kPrefix)) complaint = absl::StrCat(": ", line.substr(kPrefix.size()));
  }
  return complaint;
}

}  // namespace

SlurmSubmission SlurmSubmission::submit(const ClusterLocation& location, const LaunchOptions& options,
                                        const std::vector<std::string>& sbatch_options) {
  if (!options.launcher.empty() && options.launcher != "slurm")
    throw bad_input("--slurm does not go with --launcher ", options.launcher);
  defer_interruptions();
  if (location.named) LaunchedCluster::make_room(location);
  const std::string logs = location.named ? location.directory : ClusterLocation::home();
  std::filesystem::create_directories(logs);

  // Without --no-kill, one failed node would end the allocation. The signal makes a checkpoint before the
  // time limit. The user's options come later, and win.
  std::vector<std::string> words = {
      "sbatch",
      "--parsable",
      "--job-name=tileyard",
      "--no-kill",
      "--signal=B:USR1@120",
      "--open-mode=append",
      "--export=ALL",
      "--output=" + absl::StrReplaceAll(logs, {{"%", "%%"}}) + "/slurm-%j.log",
      "--wrap=" + shell_command(supervisor_words(location.named ? location.directory : "", options))};
  words.insert(words.end(), sbatch_options.begin(), sbatch_options.end());
  const ProgramOutput answer = output_of(words);
  const std::string id = answer.text.substr(0, answer.text.find_first_not_of("0123456789"));
  if (answer.exit != 0 || id.empty())
    throw bad_input("Slurm did not take the job: ", absl::StrReplaceAll(answer.errors, {{"\n", "; "}}));

  const std::string directory = location.named ? location.directory : ClusterLocation::of_job(id).directory;
  if (std::filesystem::create_directories(directory))
    std::filesystem::permissions(directory, std::filesystem::perms::owner_all);
  SlurmJob::note_in(directory, id);
  return {SlurmJob::find(id).value_or(SlurmJob{id, "PENDING", "None", "N/A"}), directory,
          absl::StrCat(logs, "/slurm-", id, ".log")};
}

v1::Cluster SlurmSubmission::await_cluster() const {
  // Each question costs the site's controller time, so they become rarer.
  constexpr milliseconds kLongestInterval{10'000};
  SlurmJob now = job;
  std::string shown;
  try {
    for (milliseconds interval{250}; !now.over(); interval = std::min(interval * 5 / 4, kLongestInterval)) {
      if (std::exchange(shown, now.describe()) != now.describe()) note(shown + ".");
      for (const auto next = Clock::now() + interval; Clock::now() < next; pause_for(milliseconds(50))) {
        const std::optional<v1::Cluster> cluster = look_at(directory);
        if (cluster && cluster->state() == v1::Cluster::READY && LaunchRecord::read(directory))
          return *cluster;
      }
      now = SlurmJob::find(job.id).value_or(now);
    }
  } catch (const Failure&) {
    job.cancel();
    throw;
  }
  throw no_cluster("Slurm job ", job.id, " ended before its cluster was ready", last_complaint(log));
}

}  // namespace tileyard
