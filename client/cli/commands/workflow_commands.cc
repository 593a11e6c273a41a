// submit, parse, graph and kernels.
#include <absl/strings/str_format.h>
#include <google/protobuf/json/json.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/commands/groups.h"
#include "client/cli/jobs/forecast.h"
#include "client/cli/jobs/job_runner.h"
#include "client/cli/jobs/paging_outlook.h"
#include "client/cli/jobs/prediction.h"
#include "client/cli/jobs/resumable_submission.h"
#include "client/cli/jobs/staged_workflow.h"
#include "client/cli/jobs/survey.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "core/byte_count.h"
#include "core/control_characters.h"
#include "core/formats/output/atomic_file.h"
#include "core/signature/suggestion.h"
#include "core/utf8.h"
#include "core/workflow/workflow_file.h"

namespace tileyard {
namespace {

v1::Workflow read_workflow(const Arguments& arguments, const std::string& directory = "") {
  const std::string path = arguments.text("FLOW");
  v1::Workflow workflow = must_accept(read_workflow_file(path));
  for (const std::string& change : arguments.all("--set"))
    must_accept(set_parameter(workflow, valid_utf8(change)));
  must_accept(resolve_paths(
      workflow, directory.empty() ? std::filesystem::absolute(path).parent_path().string() : directory));
  workflow.set_name(valid_utf8(workflow.name()));
  return workflow;
}

// For commands that need no cluster, but describe the one that is running.
std::optional<Session> running_cluster(const Arguments& arguments) {
  try {
    std::optional<Session> session = Session::find(arguments);
    if (session && session->cluster().state() == v1::Cluster::READY) return session;
  } catch (const Failure& failure) {
    if (failure.exit != Exit::no_cluster) throw;
    note(absl::StrCat(failure.what(), "; going on without it."));
  }
  return std::nullopt;
}

// `agents` gets the size of the cluster that the counts are for.
LocalSurvey survey(const Arguments& arguments, bool graph, std::int64_t& agents) {
  const LaunchOptions options = LaunchOptions::read(arguments);
  const std::vector<std::string> predict = prediction_words(arguments);
  internal::Survey request;
  const v1::Workflow& workflow = *request.mutable_submission()->mutable_workflow() = read_workflow(arguments);
  const bool uses =
      std::ranges::any_of(workflow.arrays(), [](const auto& entry) { return !entry.second.use().empty(); });
  std::optional<Session> session = uses             ? Session::connect(arguments)
                                   : options.agents ? std::nullopt
                                                    : running_cluster(arguments);
  agents = options.agents.value_or(session ? std::max(session->cluster().agents_size(), 1) : 1);
  request.set_agents(static_cast<std::int32_t>(agents));
  request.set_thorough(true);
  request.set_graph(graph);
  const Session* cluster = session ? &*session : nullptr;
  LocalSurvey found;
  if (session && !graph && !options.agents && options.plugins.empty())
    *found.result.mutable_estimate() = estimate_in(*session, workflow);
  else
    found = survey_locally(request, cluster, options.plugins, predict);
  if (found.result.estimate().compressed() && !graph &&
      inline_thin_inputs(*request.mutable_submission()->mutable_workflow(), cluster)) {
    request.set_rehearse(true);
    found = survey_locally(request, cluster, options.plugins, predict);
  }
  found.cores = agents * options.cores.value_or(0);
  if (session && !options.agents) {
    found.memory = std::ranges::min(session->cluster().agents(), {}, &v1::Agent::memory).memory();
    found.disk = std::ranges::min(session->cluster().agents(), {}, &v1::Agent::disk).disk();
    found.cores = 0;
    for (const v1::Agent& agent : session->cluster().agents()) found.cores += agent.cores();
  }
  return found;
}

Report dry_run(const Arguments& arguments) {
  std::int64_t agents = 0;
  const LocalSurvey found = survey(arguments, false, agents);
  const v1::Estimate& estimate = found.result.estimate();
  const auto bytes = [](std::int64_t count) { return format_bytes(static_cast<double>(count)); };
  const std::int64_t arrays = estimate.array_bytes().empty() ? 0 : std::ranges::max(estimate.array_bytes());
  const std::int64_t memory = arrays + estimate.task_bytes();
  Report report{{{"agents", agents},
                 {"tasks", estimate.tasks()},
                 {"flops", estimate.flops()},
                 {"memory_per_agent", memory},
                 {"array_bytes", Json::list(estimate.array_bytes())},
                 {"task_bytes", estimate.task_bytes()},
                 {"moved_bytes", estimate.moved_bytes()},
                 {"exact", estimate.exact()}},
                format_table({{"agents", absl::StrCat(agents)},
                              {"tasks", absl::StrCat(estimate.tasks())},
                              {"flops", absl::StrFormat("%.4g", estimate.flops())},
                              {"memory per agent", bytes(memory)},
                              {"bytes to be moved", bytes(estimate.moved_bytes())}})};
  if (!estimate.exact())
    report.text += "The counts cover only part of the job: it has computed conditions, or very long loops.\n";
  if (estimate.compressed()) add_forecasts(found.result, found.cores, report);
  if (found.memory > 0) add_paging(found, agents, !arguments.has("--no-paging"), report);
  if (found.prediction.empty())
    report.text += "Give --agents N to have the time predicted.\n";
  else
    add_prediction(found.prediction, report);
  return report;
}

Report submit(const Arguments& arguments) {
  if (arguments.has("--dry-run")) return dry_run(arguments);
  refuse_prediction_options(arguments);
  v1::SubmitJobRequest request = submission_from(arguments);
  *request.mutable_workflow() = read_workflow(arguments);
  const bool detach = arguments.has("--detach");
  if (const LaunchOptions options = LaunchOptions::read(arguments);
      options.start != LaunchOptions::Start::fresh && options.journalled) {
    if (detach) throw bad_input("--detach does not go with --resume, --auto-resume or --discard");
    return describe_job(submit_resumably(std::move(request), arguments));
  }
  StagedWorkflow workflow(request);
  Session session = detach || workflow.uses_kept_arrays() ? Session::connect_ready(arguments)
                                                          : Session::for_computing(arguments);
  if (session.is_private() && workflow.keeps_arrays()) {
    warn(
        "the outputs with 'keep' will go with the private cluster; run 'tileyard up' first to have them "
        "stay");
  }
  if (!detach) return describe_job(workflow.run(session));
  const v1::Job job = workflow.detach(session);
  if (is_final(job)) conclude_job(job);
  return {job_json(job), absl::StrCat(job.id(), "\n")};
}

Report parse(const Arguments& arguments) {
  std::string text;
  must_accept(google::protobuf::json::MessageToJsonString(
      read_workflow(arguments, arguments.text("--directory")), &text));
  print(Report{.text = escape_controls_in_json(text) + "\n"}, false);
  return {.printed = true};
}

Report graph(const Arguments& arguments) {
  std::optional<AtomicFile> file;
  if (arguments.has("--output")) file.emplace(must_accept(AtomicFile::create(arguments.text("--output"))));
  std::int64_t agents = 0;
  const internal::SurveyResult result = survey(arguments, true, agents).result;
  if (!result.estimate().exact()) warn("the graph shows only part of the job");
  Report report{
      {{"agents", agents}, {"tasks", result.estimate().tasks()}, {"exact", result.estimate().exact()}}};
  if (!file) {
    report.json.set("dot", result.dot());
    report.text = result.dot();
    return report;
  }
  must_accept(file->append(result.dot()));
  must_accept(file->commit());
  report.json.set("file", arguments.text("--output"));
  report.text = absl::StrCat(arguments.text("--output"), ": ", counted(result.estimate().tasks(), "task"),
                             " on ", counted(agents, "agent"), "\n");
  return report;
}

Report kernels(const Arguments& arguments) {
  const std::vector<std::string> plugins = LaunchOptions::read(arguments).plugins;
  const std::optional<Session> session = plugins.empty() ? running_cluster(arguments) : std::nullopt;
  std::vector<v1::Function> functions =
      session ? must(session->client().list_functions()) : local_functions(plugins);
  if (const std::string name = arguments.text("NAME"); !name.empty()) {
    std::vector<std::string> known;
    known.reserve(functions.size());
    for (const v1::Function& function : functions) known.push_back(function.name());
    std::erase_if(functions, [&](const v1::Function& function) { return function.name() != name; });
    if (functions.empty())
      throw bad_input("there is no kernel or routine '", name, "'", suggestion(name, known));
  }
  Report report;
  for (const bool routines : {false, true}) {
    std::vector<Json> entries;
    for (const v1::Function& function : functions) {
      if (function.routine() != routines) continue;
      if (entries.empty()) {
        absl::StrAppend(&report.text, report.text.empty() ? "" : "\n",
                        routines ? "Routines, on whole arrays:\n" : "Kernels, on tiles:\n");
      }
      entries.emplace_back(JsonObject{{"name", function.name()},
                                      {"signature", function.signature()},
                                      {"summary", function.summary()},
                                      {"plugin", function.plugin()}});
      absl::StrAppend(&report.text, "  ", function.signature(),
                      function.plugin().empty() ? "" : "  [" + function.plugin() + "]", "\n",
                      function.summary().empty() ? "" : "      " + function.summary() + "\n");
    }
    report.json.set(routines ? "routines" : "kernels", entries);
  }
  return report;
}

}  // namespace

CommandGroup workflow_commands() {
  const Options flow = {
      {"FLOW", "", "A workflow file, in YAML or JSON.", Option::required},
      {"--set", "NAME=VALUE", "Override one of its params. May be repeated.", Option::repeated}};
  const Option plugin{"--plugin", "LIB.so", "Load kernels and routines. May be repeated.", Option::repeated};
  return {
      "Workflows",
      {{"submit",
        "Run a workflow file.",
        flow +
            Options{{"--detach", "", "Print the job's number, and return while it runs."},
                    {"--dry-run", "",
                     "Run nothing, but count tasks, flops and memory. With --agents, predict the time."}} +
            submission_options() + prediction_options() + Session::options() +
            LaunchOptions::start_options("On a cluster of its own that keeps its work, in --cluster DIR"),
        {"submit cholesky.yaml --set n=8192", "submit heat.yaml --detach",
         "submit cholesky.yaml --set n=200000 --set b=2048 --dry-run --agents 64 --cores 32"},
        submit},
       {"parse",
        "Print a workflow file as the API's Workflow message, in JSON.",
        flow + Options{{"--directory", "DIR", "Where relative paths start. Default: beside the file."}},
        {"parse cholesky.yaml --set n=8192"},
        parse},
       {"graph",
        "Write a workflow's task graph as DOT, coloured by agent.",
        flow + Options{{"-o,--output", "FILE.dot", "Default: stdout."},
                       {"--agents", "N", "Default: as many as the running cluster has, or 1."},
                       plugin},
        {"graph cholesky.yaml --set n=1024 --agents 2 -o graph.dot"},
        graph},
       {"kernels",
        "List the kernels and routines, with their signatures.",
        {{"NAME", "", "Only this one."}, plugin},
        {"kernels", "kernels gemm", "kernels --plugin ./kernels.so"},
        kernels}}};
}

}  // namespace tileyard
