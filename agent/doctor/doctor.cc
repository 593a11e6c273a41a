#include "agent/doctor/doctor.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <cblas.h>
#include <hwloc.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <fstream>

#include "agent/fabric/cards.h"
#include "agent/fabric/fabric.h"
#include "agent/memory/host_memory.h"
#include "agent/memory/partition.h"
#include "agent/memory/segment.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

struct Finding {
  const char* status;
  std::string text;
  std::string remedy;
};

Finding ok(std::string text) { return {"ok", std::move(text), ""}; }
Finding warning(std::string text, std::string remedy) {
  return {"warning", std::move(text), std::move(remedy)};
}
Finding failed(std::string text, std::string remedy) {
  return {"failed", std::move(text), std::move(remedy)};
}

// As an agent does when it has peers on other hosts.
absl::StatusOr<Route> try_routes(const FabricOptions& options) {
  return take_first_route(options, 2, [](const FabricOffer& offer) {
    const auto segment = Segment::create(kHugePage);
    const auto fabric = Fabric::open(offer, {.agents = 2}, {});
    if (!segment.ok() || !fabric.ok()) return fabric.ok() ? segment.status() : fabric.status();
    return (*fabric)->enrol((*segment)->memory()) ? absl::OkStatus()
                                                  : absl::ResourceExhaustedError("it registers no tiles");
  });
}

Finding providers(FabricOptions options) {
  absl::StatusOr<Route> route = try_routes(options);
  // A bad interface is the next check's finding.
  if (!route.ok() && !std::exchange(options.interface, "").empty()) route = try_routes(options);
  if (!route.ok()) {
    return failed(std::string(route.status().message()),
                  options.library.empty()
                      ? "Leave out --provider, or name a libfabric that has it with --libfabric."
                      : "Leave out --libfabric, or name another.");
  }
  const std::string text =
      absl::StrCat("between hosts, libfabric ", (*load_libfabric(options.library, 2))->version, " would use ",
                   route->provider, " on ", route->card);
  if (!route->losses.empty())
    return warning(text, absl::StrCat("It ", absl::StrJoin(route->losses, ". It "), "."));
  return ok(rdma_devices().empty() ? text + "; this host has no RDMA hardware" : text);
}

Finding interfaces(const FabricOptions& options) {
  std::vector<std::string> found;
  bool beyond_loopback = false;
  if (ifaddrs* all = nullptr; getifaddrs(&all) == 0) {
    for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
      if ((entry->ifa_flags & IFF_UP) == 0) continue;
      const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
      std::string& text = found.emplace_back(absl::StrCat(entry->ifa_name, " ", inet_ntoa(address)));
      if (const auto speed = static_cast<double>(speed_of_interface(entry->ifa_name)); speed > 0)
        absl::StrAppend(&text, " (", speed / 1e9, " Gbit/s)");
      beyond_loopback = beyond_loopback || (entry->ifa_flags & IFF_LOOPBACK) == 0;
    }
    freeifaddrs(all);
  }
  if (found.empty()) return failed("none is up", "Bring up at least the loopback interface.");
  const std::string list = absl::StrJoin(found, ", ");
  if (!options.interface.empty() && !try_routes(options).ok()) {
    return failed(absl::StrCat("no provider can use ", options.interface, "; there are ", list),
                  "Give --interface one of those, or leave it out.");
  }
  return beyond_loopback ? ok(list) : warning("only " + list, "Several hosts need an IPv4 address each.");
}

// The agent raises its soft limit, so the hard one counts.
Finding locked_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_max == RLIM_INFINITY) return ok("unlimited");
  const std::string text = "at most " + format_bytes(static_cast<double>(limit.rlim_max));
  if (limit.rlim_max >= static_cast<rlim_t>(host_memory_limit())) return ok(text);
  if (rdma_devices().empty()) return ok(text + ", which does not matter to tcp");
  return warning(
      text + ", and RDMA locks every tile",
      "Ask for 'memlock unlimited' in limits.conf, and for LimitMEMLOCK=infinity in slurmd's unit.");
}

// Of the mapping that starts at `start`.
std::int64_t kibibytes_on_huge_pages(const std::byte* start) {
  const std::string heading = absl::StrFormat("%x-", std::bit_cast<std::uintptr_t>(start));
  std::ifstream maps("/proc/self/smaps");
  std::string word;
  while (maps >> word && !word.starts_with(heading)) continue;
  while (maps >> word && word != "ShmemPmdMapped:") continue;
  std::int64_t kibibytes = 0;
  maps >> kibibytes;
  return kibibytes;
}

Finding huge_pages(Index budget) {
  const auto segment = Segment::create(Partition::address_space_for(budget));
  if (!segment.ok()) return failed(std::string(segment.status().message()), "Raise those limits.");
  Segment::commit((*segment)->memory().first(4 * kHugePage));
  if (kibibytes_on_huge_pages((*segment)->memory().data()) > 0) return ok("tiles get 2 MiB pages");
  return warning("tiles get small pages, which is slower",
                 "Use Linux 6.1 or later, or set /sys/kernel/mm/transparent_hugepage/shmem_enabled to "
                 "within_size.");
}

Finding binding(const Topology& topology) {
  cpu_set_t mask;
  const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : topology.workers();
  const std::string text = absl::StrCat(
      "physical cores: ", topology.workers(), ", on ", allowed, " of ", sysconf(_SC_NPROCESSORS_ONLN),
      " CPUs; memory: ", format_bytes(static_cast<double>(host_memory_limit())));
  if (topology.workers() > 1 || sysconf(_SC_NPROCESSORS_ONLN) == allowed) return ok(text);
  return warning(text, "An agent keeps to its affinity mask. Ask Slurm for --exclusive or --cpus-per-task.");
}

// The best of the products that fit in a third of a second, so that other work on the core matters little.
double product_gflops() {
  using Clock = std::chrono::steady_clock;
  constexpr int kOrder = 512;
  const std::vector<double> a(std::size_t{kOrder} * kOrder, 1.0);
  std::vector<double> c(a.size());
  Clock::duration best = Clock::duration::max();
  for (const auto end = Clock::now() + std::chrono::milliseconds(300); Clock::now() < end;) {
    const auto start = Clock::now();
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, kOrder, kOrder, kOrder, 1, a.data(), kOrder,
                a.data(), kOrder, 1, c.data(), kOrder);
    best = std::min(best, Clock::now() - start);
  }
  return 2e-9 * kOrder * kOrder * kOrder / std::chrono::duration<double>(best).count();
}

// OpenBLAS falls back to old kernels on a CPU that it does not know. Null if these suit the CPU.
const char* better_blas_kernels(std::string_view kernels) {
#ifdef __x86_64__
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](auto name) { return absl::EqualsIgnoreCase(name, kernels); });
  };
  if (among({"SkylakeX", "Cooperlake", "SapphireRapids"})) return nullptr;
  if (__builtin_cpu_supports("avx512vl")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && !among({"Haswell", "Zen", "Excavator"})) return "Haswell";
#endif
  return nullptr;
}

Finding blas(const Topology& topology) {
  topology.pin_this_thread(0);
  const char* kernels = openblas_get_corename();
  const std::string text =
      absl::StrFormat("OpenBLAS's %s kernels reach %.1f GFLOP/s on one core", kernels, product_gflops());
  const char* better = better_blas_kernels(kernels);
  if (better == nullptr) return ok(text);
  return warning(text + ", but this CPU has wider vectors",
                 absl::StrCat("Set OPENBLAS_CORETYPE=", better, " if all hosts have this CPU."));
}

}  // namespace

std::string examine_host(const FabricOptions& options, const Topology& topology) {
  std::string lines;
  const auto add = [&](const char* name, const Finding& finding) {
    absl::StrAppend(&lines, name, "\t", finding.status, "\t", finding.text, "\t", finding.remedy, "\n");
  };
  add("providers", providers(options));
  add("interfaces", interfaces(options));
  add("locked_memory", locked_memory());
  add("huge_pages", huge_pages(options.budget));
  add("binding", binding(topology));
  add("blas", blas(topology));  // last, since it pins this thread
  return lines;
}

std::string library_versions() {
  const std::vector<std::string> blas = absl::StrSplit(openblas_get_config(), ' ');  // "OpenBLAS 0.3.34 ..."
  return absl::StrCat("libfabric ", packaged_libfabric_version(), "\nhwloc ", HWLOC_VERSION, "\nopenblas ",
                      blas.at(1));
}

}  // namespace tileyard
