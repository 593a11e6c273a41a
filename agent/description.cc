#include "agent/description.h"

#include <cblas.h>
#include <tileyard/plugin.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <iostream>

#include "agent/jobs/job_messages.h"
#include "agent/memory/host_memory.h"
#include "agent/memory/segment.h"
#include "agent/slurm_share.h"
#include "core/byte_count.h"
#include "core/sha256.h"
#include "core/version.h"

namespace tileyard {
namespace {

std::string plugin_name(const std::string& path) { return std::filesystem::path(path).filename().string(); }

std::int64_t budget_of(const AgentOptions& options) {
  return options.memory > 0 ? options.memory : host_memory_limit() / options.slots / 4 * 3;
}

template <class Function>
void add_functions(const FunctionTable<Function>& table, internal::Register& registration) {
  for (const auto& [name, function] : table) {
    v1::Function& message = *registration.add_functions();
    message.set_name(name);
    message.set_routine(function.signature.routine);
    message.set_signature(printable(function.signature.text()));
    message.set_summary(printable(function.summary));
    message.set_plugin(printable(function.plugin));
  }
}

// It is apart from the program because of FFTW's licence, so it or FFTW may have been left out.
void load_fft_plugin(Registry& registry) {
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path() /
      "lib/libtileyard_fft.so";
  // A plugin of the user's may stand in for it.
  if (registry.routines().contains("fft") || registry.routines().contains("ifft")) return;
  if (!std::filesystem::exists(path, error)) return;
  const absl::Status status = registry.load_plugin(path, plugin_name(path), Supplier::release);
  if (!status.ok()) std::cerr << "tileyard-agent: there will be no FFT: " << status.message() << "\n";
}

}  // namespace

absl::Status load_functions(const AgentOptions& options, Registry& registry) {
  absl::Status status = registry.add_library(tileyard_plugin, "", Supplier::release);
  for (std::size_t k = 0; k < options.plugins.size() && status.ok(); ++k)
    status = registry.load_plugin(options.plugin_files[k], plugin_name(options.plugins[k]), Supplier::user);
  if (status.ok()) load_fft_plugin(registry);
  return status;
}

internal::Register describe_agent(const AgentOptions& options, const Registry& registry,
                                  const Topology& topology) {
  internal::Register registration;
  registration.set_protocol(kProtocolVersion);
  registration.set_version(kVersion);
  if (options.rank) registration.set_rank(*options.rank);
  add_functions(registry.kernels(), registration);
  add_functions(registry.routines(), registration);
  for (const std::string& warning : registry.warnings()) registration.add_warnings(printable(warning));
  // Plugins from different folders may share a name, and then an entry.
  for (std::size_t k = 0; k < options.plugins.size(); ++k) {
    (*registration.mutable_plugins())[printable(plugin_name(options.plugins[k]))] +=
        sha256_of_file(options.plugin_files[k]);
  }

  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  v1::Agent& agent = *registration.mutable_agent();
  agent.set_host(host.data());
  agent.set_pid(getpid());
  agent.set_cores(topology.workers());
  agent.set_blas(openblas_get_corename());
  const std::int64_t share = host_memory_limit() / options.slots;
  agent.set_memory(budget_of(options));
  if (agent.memory() > share) {
    registration.add_warnings(concat(
        "an agent on ", agent.host(), " has a budget of ", format_bytes(static_cast<double>(agent.memory())),
        " but only ", format_bytes(static_cast<double>(share)), " of memory, and is killed if it fills it"));
  }
  for (const std::string& warning : slurm_shortfalls()) registration.add_warnings(warning);
  registration.set_provider(options.provider);
  if (!options.no_shared_memory) registration.set_memory_domain(Segment::domain());
  return registration;
}

FabricOptions fabric_options(const AgentOptions& options, const Topology& topology) {
  return {.provider = options.provider,
          .interface = options.interface,
          .strict_registration = options.strict_registration,
          .library = options.libfabric,
          .slot = options.slot,
          .numa_domains = topology.numa_domains(),
          .budget = budget_of(options)};
}

}  // namespace tileyard
