// tileyard-agent.
#include <unistd.h>

#include <iostream>

#include "agent/agent.h"
#include "agent/description.h"
#include "agent/doctor/doctor.h"
#include "agent/jobs/surveys.h"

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

int run(const AgentOptions& options, const Inheritance& inheritance) {
  if (options.doctor) return std::cout << examine_host({options.provider, options.interface}) ? 0 : 1;
  const int output = options.survey || options.describe ? take_standard_output() : -1;
  Registry registry;
  if (const absl::Status status = load_functions(options, registry); !status.ok())
    return refuse(status.message());
  if (output < 0) run_agent(options, registry, inheritance);
  if (options.describe) {
    const Topology topology(options.slot, options.slots, options.cores);
    return describe_agent(options, registry, topology, "").SerializeToFileDescriptor(output) ? 0 : 1;
  }

  internal::Survey request;
  if (!request.ParseFromFileDescriptor(STDIN_FILENO)) return refuse("standard input holds no survey request");
  if (request.agents() > kMaxSurveyedAgents)
    return refuse(concat("a survey takes at most ", kMaxSurveyedAgents, " agents"));
  const WorkflowSetting setting{functions_of(registry),
                                DataRoots({request.data_roots().begin(), request.data_roots().end()}),
                                "offline"};
  return JobSurvey(registry, setting, request, std::max(request.agents(), 1))
                 .run()
                 .SerializeToFileDescriptor(output)
             ? 0
             : 1;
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
