#include "client/cli/jobs/staged_workflow.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/jobs/job_runner.h"
#include "client/cli/jobs/sparse_input.h"
#include "client/cli/reports/array_report.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "core/utf8.h"
#include "core/workflow/download_label.h"
#include "core/workflow/unwritten_name.h"

namespace tileyard {
namespace {

// Takes these outputs of a job off the command's lease. Returns a sentence that says where they are, if that
// works.
std::string keep_unwritten(const Session& session, const v1::Job& job, const std::vector<std::string>& keys) {
  v1::SubmitJobRequest request;
  request.set_wait(true);
  v1::Workflow& workflow = *request.mutable_workflow();
  workflow.set_name("keep");
  std::vector<std::string> places;
  for (const std::string& key : keys) {
    const auto kept = job.kept().find(key);
    if (kept == job.kept().end()) continue;
    const bool temporary = !kept->second.lease().empty();
    const std::string name = temporary ? unwritten_name(job.id(), key) : kept->second.name();
    const std::string variable = absl::StrCat("A", places.size());
    places.push_back(absl::StrCat(key, " as @", name));
    if (!temporary) continue;
    (*workflow.mutable_arrays())[variable].set_use(kept->second.name());
    (*workflow.mutable_arrays())[variable].set_consume(true);
    (*workflow.mutable_outputs())[variable].set_keep(name);
  }
  const bool kept =
      workflow.arrays().empty() ||
      session.steady_client().submit_job(request).value_or(v1::Job()).state() == v1::Job::SUCCEEDED;
  if (!kept || places.empty()) return "";
  return absl::StrCat("The cluster keeps ", absl::StrJoin(places, ", "), ", for 'tileyard get'.");
}

}  // namespace

v1::Layout requested_layout(const v1::ArraySource& source, const v1::Workflow& workflow) {
  const auto value = [&](const std::string& text) {
    const auto parameter = workflow.params().find(text);
    return absl::AsciiStrToUpper(parameter == workflow.params().end() ? text : parameter->second);
  };
  v1::Layout layout;
  std::int64_t size = 0;
  if (absl::SimpleAtoi(value(source.tile()), &size) && size > 0) layout.set_tile_height(size);
  if (absl::SimpleAtoi(value(source.tile_width()), &size) && size > 0) layout.set_tile_width(size);
  if (v1::Structure structure{}; v1::Structure_Parse(value(source.structure()), &structure)) {
    layout.set_structure(structure);
  }
  if (v1::Distribution distribution{}; v1::Distribution_Parse(value(source.distribution()), &distribution)) {
    layout.set_distribution(distribution);
  }
  return layout;
}

StagedWorkflow::StagedWorkflow(v1::SubmitJobRequest request) : request_(std::move(request)) {
  for (const auto& [key, source] : sorted(request_.workflow().arrays())) {
    if (!source.file().empty())
      inputs_.try_emplace(key, source.file(), requested_type(source, request_.workflow()));
  }
  std::set<std::filesystem::path> taken;
  for (const auto& [key, output] : sorted(request_.workflow().outputs())) {
    if (output.file().empty()) continue;
    outputs_.try_emplace(key, output.file());
    if (!taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(output.file()))).second) {
      throw bad_input("two results would go to ", output.file(), ": give each its own file");
    }
  }
}

bool StagedWorkflow::uses_kept_arrays() const {
  return std::ranges::any_of(request_.workflow().arrays(),
                             [](const auto& entry) { return !entry.second.use().empty(); });
}

bool StagedWorkflow::keeps_arrays() const {
  return std::ranges::any_of(request_.workflow().outputs(),
                             [](const auto& entry) { return !entry.second.keep().empty(); });
}

void StagedWorkflow::stage_inputs(Session& session) {
  v1::Workflow& workflow = *request_.mutable_workflow();
  for (const auto& [key, input] : inputs_) {
    if (is_sparse_file(workflow.arrays().at(key), workflow)) continue;
    input.check_fits(session, requested_layout(workflow.arrays().at(key), workflow).structure());
  }
  v1::SubmitJobRequest loading;
  loading.set_priority(request_.priority());
  loading.set_no_paging(request_.no_paging());
  loading.mutable_workflow()->set_name("load");
  for (auto& [key, input] : inputs_) {
    v1::ArraySource& source = workflow.mutable_arrays()->at(key);
    if (is_sparse_file(source, workflow)) {
      source = stage_sparse(session, input, source, workflow);
      continue;
    }
    const std::optional<std::string> reachable = path_for_agents(session.cluster(), input.path);
    if (reachable) source.set_file(*reachable);
    if (reachable && !load_first_) continue;
    const std::string name = session.temporary_name();
    if (reachable) {
      (*loading.mutable_workflow()->mutable_arrays())[key] = source;
      v1::Output& output = (*loading.mutable_workflow()->mutable_outputs())[key];
      output.set_keep(name);
      output.set_lease(session.lease());
    } else {
      v1::Array target;
      target.set_name(name);
      target.set_lease(session.lease());
      *target.mutable_layout() = requested_layout(source, workflow);
      input.upload(session, target);
    }
    source.clear_file();
    source.set_use(name);
    source.set_consume(!preserve_inputs_);
  }
  if (!loading.workflow().arrays().empty()) run_job(session, loading);
}

v1::Job StagedWorkflow::run(Session& session) {
  stage_inputs(session);
  for (const auto& [key, file] : outputs_) {
    v1::Output& output = request_.mutable_workflow()->mutable_outputs()->at(key);
    const std::optional<std::string> reachable = path_for_agents(session.cluster(), file.path);
    output.set_file(reachable.value_or(""));
    if (reachable && session.is_private() && !session.is_resumable())
      (*output.mutable_labels())[kTransientLabel] = "";
    if (reachable) continue;
    if (output.keep().empty()) {
      output.set_keep(session.temporary_name());
      output.set_lease(session.lease());
    }
    (*output.mutable_labels())[kDownloadLabel] = "";
  }
  v1::Job job = run_job(session, request_);
  download_outputs(session, job);
  return job;
}

v1::Job StagedWorkflow::rejoin(const Session& session, const v1::Job& job) {
  v1::Job ended = must(follow_job(session, job));
  conclude_job(ended);
  download_outputs(session, ended);
  return ended;
}

void StagedWorkflow::download_outputs(const Session& session, const v1::Job& job) {
  std::vector<std::string> keys;
  for (const auto& [key, file] : outputs_) {
    if (!path_for_agents(session.cluster(), file.path)) keys.push_back(key);
  }
  for (auto key = keys.begin(); key != keys.end(); ++key) {
    try {
      OutputFile& file = outputs_.at(*key);
      const auto kept = job.kept().find(*key);
      if (kept == job.kept().end()) throw bad_input("job ", job.id(), " has kept no array for ", file.path);
      file.download(session, kept->second.name());
    } catch (Failure& failure) {
      // The job has run, so the exit code must not say that nothing has changed.
      if (failure.exit == Exit::bad_input) failure.exit = Exit::job_failed;
      failure.context = job_json(job);
      if (!session.is_private()) failure.remedy = keep_unwritten(session, job, {key, keys.end()});
      throw;
    }
  }
}

v1::Job StagedWorkflow::detach(Session& session) {
  for (const auto& [key, file] : outputs_) {
    const std::optional<std::string> reachable = path_for_agents(session.cluster(), file.path);
    if (!reachable) {
      Failure failure = bad_input("with --detach nobody would be left to write ", file.path,
                                  ", since agents write only .npy files under a data root");
      failure.remedy =
          absl::StrCat("Write the output as ", key,
                       ": {keep: NAME} and 'tileyard get' it later, or start the cluster with --data-root.");
      throw Failure(failure);
    }
    request_.mutable_workflow()->mutable_outputs()->at(key).set_file(*reachable);
  }
  // The uploads lose their names with this process's lease, but the job pins them until it has ended.
  stage_inputs(session);
  request_.mutable_workflow()->set_name(valid_utf8(request_.workflow().name()));
  pass_umask(*request_.mutable_workflow());
  return must(session.client().submit_job(request_));
}

v1::Job run_for_command(StagedWorkflow& workflow, const Arguments& arguments) {
  const bool lasting = workflow.uses_kept_arrays() || workflow.keeps_arrays();
  Session session = lasting ? Session::connect_ready(arguments) : Session::for_computing(arguments);
  return workflow.run(session);
}

}  // namespace tileyard
