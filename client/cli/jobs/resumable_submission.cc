#include "client/cli/jobs/resumable_submission.h"

#include <absl/crc/crc32c.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/directory/launch_record.h"
#include "client/cli/jobs/staged_workflow.h"
#include "client/cli/launching/cluster_stop.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "core/formats/output/atomic_file.h"
#include "core/workflow/paths.h"

namespace tileyard {
namespace {

// It is there from before the job is submitted until its end has been reported. Its lines are the heading,
// the workflow's fingerprint, and the value of the job's label.
constexpr const char* kSubmissionFile = "submission";
constexpr const char* kHeading = "version 1";
constexpr const char* kLabel = "tileyard-submission";

void forget_lines(google::protobuf::RepeatedPtrField<v1::Step>& steps) {
  for (v1::Step& step : steps) {
    step.clear_line();
    forget_lines(*step.mutable_do_());
    forget_lines(*step.mutable_else_());
  }
}

// Of what the workflow does, however its file was named and laid out.
std::string fingerprint_of(v1::Workflow workflow) {
  workflow.clear_name();
  for (auto& [name, text] : *workflow.mutable_params()) {
    if (name == workflow::kDirectoryParameter) text = (std::filesystem::path(text) / "").lexically_normal();
  }
  const auto normalise = [](auto& source_or_output) {
    source_or_output.clear_line();
    source_or_output.set_file(std::filesystem::path(source_or_output.file()).lexically_normal().string());
  };
  for (auto& [name, source] : *workflow.mutable_arrays()) normalise(source);
  for (auto& [name, output] : *workflow.mutable_outputs()) normalise(output);
  forget_lines(*workflow.mutable_steps());
  // The text format sorts maps, which the wire format does not.
  std::string text;
  if (!google::protobuf::TextFormat::PrintToString(workflow, &text)) text = workflow.SerializeAsString();
  return absl::StrCat(static_cast<std::uint32_t>(absl::ComputeCrc32c(text)));
}

// Commands on the login node look for a job's service in job-ID, and must not take this cluster for one.
ClusterLocation location_for(const Arguments& arguments) {
  ClusterLocation location = ClusterLocation::for_new(arguments);
  if (location.named) return location;
  if (current_slurm_job().empty()) throw bad_input("say where the work is to be kept, with --cluster DIR");
  return {absl::StrCat(ClusterLocation::home(), "/batch-", current_slurm_job())};
}

// Empty if the directory has no unfinished submission.
std::string earlier_label(const ClusterLocation& location, const std::string& fingerprint) {
  const std::vector<std::string> lines =
      absl::StrSplit(read_trimmed_file(location.path_of(kSubmissionFile)).value_or(""), '\n');
  if (lines.size() != 3 || lines[0] != kHeading) return "";
  if (lines[1] == fingerprint) return lines[2];
  throw bad_input(location.directory,
                  " holds an unfinished run of another workflow, or of other parameters; submit that again, "
                  "choose another directory, or give it up with --discard");
}

void note_label(const ClusterLocation& location, const std::string& fingerprint, const std::string& label) {
  AtomicFile file = must_accept(AtomicFile::create(location.path_of(kSubmissionFile)));
  must_accept(file.append(absl::StrCat(kHeading, "\n", fingerprint, "\n", label, "\n")));
  must_accept(file.commit());
}

absl::StatusOr<std::vector<v1::Job>> jobs_with(const Session& session, const std::string& label) {
  v1::ListJobsRequest request;
  (*request.mutable_labels())[kLabel] = label;
  return session.steady_client().newest_jobs(1, request);
}

// A job that has succeeded still has files to be written, and one that no longer fits may fit next time.
bool failed_for_good(const Session& session, const std::string& label, const Failure& failure) {
  if (failure.exit == Exit::no_cluster || interruption().stop_requested()) return false;
  const absl::StatusOr<std::vector<v1::Job>> jobs = jobs_with(session, label);
  const absl::StatusOr<v1::Cluster> cluster = session.steady_client().get_cluster();
  if (!jobs.ok() || !cluster.ok() || cluster->has_error()) return false;
  if (jobs->empty()) return true;
  const v1::Job& job = jobs->front();
  return is_final(job) && job.state() != v1::Job::SUCCEEDED &&
         (job.error().reason() != v1::Error::OUT_OF_MEMORY || job.restarts() == 0);
}

// Stops the cluster. Returns whether it had named arrays or other jobs, which then stay.
bool conclude(const Session& session, const ClusterLocation& location, bool may_keep) {
  const Client& client = session.steady_client();
  bool keep = false;
  if (may_keep) {
    for (const v1::Array& array : must(client.list_arrays())) {
      if (array.name().starts_with(Session::kTemporaryPrefix)) must(client.delete_array(array.name()));
      keep = keep || !array.name().starts_with(Session::kTemporaryPrefix);
    }
    keep = keep || !std::ranges::all_of(must(client.list_jobs()), is_final);
  }
  location.remove(kSubmissionFile);
  const std::string reason = "its workflow has ended";
  must(client.stop_cluster(stop_request(reason, keep ? Stop::keep : Stop::discard)));
  return keep;
}

}  // namespace

v1::Job submit_resumably(v1::SubmitJobRequest request, const Arguments& arguments) {
  const ClusterLocation location = location_for(arguments);
  Arguments with_root = arguments;
  if (!arguments.has("--data-root")) with_root.add("--data-root", "/");
  const LaunchOptions options = options_to_start(with_root, location);
  const std::string fingerprint = fingerprint_of(request.workflow());
  std::string label =
      options.start == LaunchOptions::Start::resume ? earlier_label(location, fingerprint) : "";
  const bool begun = !label.empty();
  if (!begun) label = Session::temporary_name();
  (*request.mutable_labels())[kLabel] = label;
  StagedWorkflow workflow(std::move(request));

  blame_slurm_for_loss_of(location.directory);
  std::optional<Session> session = Session::in(LaunchedCluster::launch(
      location, LaunchedCluster::Lifetime::tied, options, *choose_agents(options, Use::one_command)));
  // A job that has failed may have left a result that it could not write.
  const auto finish = [&](bool succeeded) {
    bool kept = true;
    try {
      kept = conclude(*session, location, location.named || !succeeded);
      if (kept)
        note(absl::StrCat("the kept arrays stay for 'tileyard up --cluster ", location.directory, "'."));
    } catch (const Failure& failure) {
      warn(failure.what());
    }
    session.reset();
    std::error_code ignored;
    if (!location.named && !kept) std::filesystem::remove_all(location.directory, ignored);
  };
  v1::Job job;
  try {
    if (!begun) note_label(location, fingerprint, label);
    const std::vector<v1::Job> earlier = must(jobs_with(*session, label));
    if (!earlier.empty()) note(absl::StrCat("going on with job ", earlier.front().id(), "."));
    job = earlier.empty() ? workflow.run(*session) : workflow.rejoin(*session, earlier.front());
  } catch (Failure& failure) {
    if (failed_for_good(*session, label, failure)) {
      finish(false);
    } else {
      failure.remedy = absl::StrCat("To go on, submit it again with --cluster ", location.directory, ".");
    }
    throw;
  }
  finish(true);
  return job;
}

}  // namespace tileyard
