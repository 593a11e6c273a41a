// tileyard-agent.
#include <unistd.h>

#include <iostream>

#include "agent/agent.h"
#include "agent/description.h"
#include "agent/doctor/doctor.h"
#include "agent/jobs/surveys.h"
#include "agent/plugin_copies.h"
#include "agent/process_setup.h"
#include "agent/simulation/predictor.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

constexpr std::int32_t kMaxSurveyedAgents = 1 << 16;

// OpenBLAS starts its threads as it is loaded, so an agent that was started by hand starts itself again.
void ensure_one_blas_thread(char** argv) {
  const char* threads = std::getenv("OPENBLAS_NUM_THREADS");
  if (threads != nullptr && std::string_view(threads) == "1") return;
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), argv);
}

int refuse(std::string_view why) {
  std::cerr << "tileyard-agent: " << why << "\n";
  return 2;
}

// Plugins may print, so the answer gets standard output to itself.
int take_standard_output() {
  const int descriptor = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return descriptor;
}

// Runs the survey, and writes its prediction as one line, which is empty if the job has a fault.
internal::SurveyResult survey_and_predict(const AgentOptions& options, const Registry& registry,
                                          const WorkflowSetting& setting, internal::Survey request,
                                          int output) {
  Conditions conditions = options.conditions;
  conditions.agents = std::max(request.agents(), 1);
  conditions.cores = options.cores > 0 ? options.cores : Topology(0, 1, 0).workers();
  conditions.memory = options.memory;
  if (conditions.memory > 0) {
    // As the daemon does, a first survey finds out which order of calls the job would have.
    internal::Survey quick = request;
    quick.set_thorough(request.rehearse());
    JobSurvey first(registry, setting, quick, conditions.agents);
    first.run();
    if (const std::optional<PagingShares> paging = paging_of(first.counts(), conditions))
      request.mutable_submission()->set_cache_bytes(paging->cache * conditions.agents);
  }
  Predictor predictor(registry, conditions);
  JobSurvey survey(registry, setting, request, conditions.agents);
  survey.report_to(predictor);
  internal::SurveyResult result = survey.run();
  std::string line;
  if (!result.has_error()) {
    std::deque<WorkflowHost> runs;
    const auto program = [&](FlowHost& host) {
      WorkflowHost& workflow = runs.emplace_back(setting, request.submission(), nullptr);
      workflow.putting_out = [](const std::string&, bool, const FlowArray&) {};
      workflow.run(host);
    };
    line = to_json(predictor.predict({survey.counts(), survey.saves_files()}, program));
  }
  dprintf(output, "%s\n", line.c_str());
  return result;
}

int run(AgentOptions options, Inheritance inheritance) {
  prepare_fabric_environment(options.libfabric);
  use_system_resolver();
  if (options.doctor) {
    set_up_process();
    const Topology topology(0, 1, 0);
    return std::cout << examine_host(fabric_options(options, topology), topology) ? 0 : 1;
  }
  const int output = options.survey || options.describe ? take_standard_output() : -1;
  options.plugin_files = output < 0 ? choose_plugin_files(options.plugins, inheritance) : options.plugins;
  Registry registry;
  if (const absl::Status status = load_functions(options, registry); !status.ok())
    return refuse(status.message());
  if (output < 0) run_agent(options, registry, inheritance);
  if (options.describe) {
    const Topology topology(options.slot, options.slots, options.cores);
    internal::Register description = describe_agent(options, registry, topology);
    // As in the daemon's list, a plugin's function takes the place of the built-in one.
    auto& functions = *description.mutable_functions();
    const auto hidden = [](const v1::Function& function) { return is_built_in_name(function.name()); };
    functions.erase(std::remove_if(functions.begin(), functions.end(), hidden), functions.end());
    return description.SerializeToFileDescriptor(output) ? 0 : 1;
  }

  internal::Survey request;
  if (!request.ParseFromFileDescriptor(STDIN_FILENO)) return refuse("standard input holds no survey request");
  if (request.agents() > kMaxSurveyedAgents)
    return refuse(concat("a survey takes at most ", kMaxSurveyedAgents, " agents"));
  const WorkflowSetting setting{functions_of(registry),
                                DataRoots({request.data_roots().begin(), request.data_roots().end()}),
                                "offline"};
  const internal::SurveyResult result =
      options.predict ? survey_and_predict(options, registry, setting, request, output)
                      : JobSurvey(registry, setting, request, std::max(request.agents(), 1)).run();
  return result.SerializeToFileDescriptor(output) ? 0 : 1;
}

}  // namespace
}  // namespace tileyard

int main(int argc, char** argv) try {
  tileyard::ensure_one_blas_thread(argv);
  const tileyard::Inheritance inheritance = tileyard::inherit(argv);
  return tileyard::run(tileyard::parse_agent_options(argc, argv), inheritance);
} catch (const std::exception& error) {
  return tileyard::refuse(error.what());
}
