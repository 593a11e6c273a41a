#include "agent/options.h"

#include <CLI/CLI.hpp>

#include "agent/doctor/doctor.h"
#include "core/byte_count.h"
#include "core/version.h"

namespace tileyard {

AgentOptions parse_agent_options(int argc, char** argv) {
  AgentOptions options;
  CLI::App app(
      "A Tileyard agent: it owns part of a cluster's memory and runs tasks. `tileyard up` starts it.");
  app.set_version_flag("--version", [] {
    return std::string("tileyard-agent ") + kVersion + ", protocol " + std::to_string(kProtocolVersion) +
           "\n" + library_versions();
  });
  app.add_option("--cluster", options.cluster, "The cluster directory")->envname("TILEYARD_CLUSTER");
  app.add_option("--address", options.address,
                 "The daemon's HOST:PORT, if not the one in the cluster directory");
  app.add_option("--rank", options.rank, "The id to ask for")->envname("SLURM_PROCID");
  app.add_option("--cores", options.cores, "Workers; by default an even share of the physical cores")
      ->check(CLI::Range(1, 4096));
  app.add_option_function<std::string>(
      "--memory",
      [&](const std::string& text) {
        options.memory = parse_bytes(text).value_or(0);
        if (options.memory == 0)
          throw CLI::ValidationError("--memory", "'" + text + "' is not a size such as 8G");
      },
      "The budget for tiles; by default an even share of three quarters of the memory");
  app.add_option("--scratch", options.scratch,
                 "Where tiles go that do not fit in memory; by default a local disk for temporary files");
  app.add_option_function<std::string>(
      "--disk",
      [&](const std::string& text) {
        options.disk = parse_bytes(text);
        if (!options.disk) throw CLI::ValidationError("--disk", "'" + text + "' is not a size such as 8G");
      },
      "The budget for them; by default an even share of half of what is free there");
  app.add_option("--slot", options.slot, "Which of this host's agents it is, from 0")
      ->check(CLI::Range(0, 4095));
  app.add_option("--slots", options.slots, "How many agents share this host's cores and memory")
      ->check(CLI::Range(1, 4096));
  app.add_option("--provider", options.provider, "The libfabric provider");
  app.add_option("--interface", options.interface, "The network interface or RDMA device");
  app.add_option("--libfabric", options.libfabric, "A site's libfabric.so.1, in place of the package's");
  app.add_flag("--no-shared-memory", options.no_shared_memory,
               "Use libfabric between agents on one host too");
  app.add_flag("--strict-registration", options.strict_registration,
               "Make tcp use keys and addresses as RDMA hardware does");
  app.add_option("--plugin", options.plugins, "A library of kernels and routines")->allow_extra_args(false);
  CLI::Option* survey = app.add_flag("--survey", options.survey,
                                     "Size the job on standard input, for `tileyard submit --dry-run`");
  CLI::Option* predict =
      app.add_flag("--predict", options.predict, "First write its predicted run, as a line of JSON")
          ->needs(survey);
  Conditions& conditions = options.conditions;
  for (CLI::Option* option :
       {app.add_option("--network-gbps", conditions.network_gbps)->check(CLI::PositiveNumber),
        app.add_option("--network-latency", conditions.network_latency)->check(CLI::NonNegativeNumber),
        app.add_option("--disk-rate", conditions.disk_rate)->check(CLI::PositiveNumber),
        app.add_option("--core-gflops", conditions.core_gflops)->check(CLI::PositiveNumber),
        app.add_flag("--thorough", conditions.thorough),
        app.add_flag_callback("--no-journal", [&] { conditions.journalled = false; })}) {
    option->needs(predict)->description("As for `tileyard submit --dry-run`");
  }
  app.add_flag("--describe", options.describe,
               "Write what this agent would register, for `tileyard kernels`");
  app.add_flag("--doctor", options.doctor, "Examine this host, for `tileyard doctor`");
  try {
    app.parse(argc, argv);
    if (options.cluster.empty() && !options.survey && !options.describe && !options.doctor)
      throw CLI::RequiredError("--cluster");
    if (options.slot >= options.slots) throw CLI::ValidationError("--slot", "it must be less than --slots");
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return options;
}

}  // namespace tileyard
