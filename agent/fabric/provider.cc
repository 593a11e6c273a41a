#include "agent/fabric/provider.h"

#include <absl/container/btree_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <rdma/fabric.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <optional>
#include <thread>

namespace tileyard {
namespace {

// Others that libfabric offers either run on any Ethernet card, more slowly than tcp, or cannot sleep.
constexpr std::array kProviders = {"cxi", "efa", "opx", "verbs", "tcp"};

FabricInfo query(const std::string& provider) {
  // A slab's pages are given back and registered anew at the same address, which a provider's cache would
  // miss.
  [[maybe_unused]] static const int uncached = setenv("FI_MR_CACHE_MAX_COUNT", "0", 0);
  const FabricInfo hints(fi_allocinfo(), fi_freeinfo);
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->fabric_attr->prov_name = strdup(provider.c_str());
  fi_info* found = nullptr;
  if (fi_getinfo(FI_VERSION(1, 18), nullptr, nullptr, 0, hints.get(), &found) != 0) return nullptr;
  return {found, fi_freeinfo};
}

std::optional<in_addr_t> ipv4_of(const void* address) {
  if (address == nullptr || static_cast<const sockaddr*>(address)->sa_family != AF_INET) return std::nullopt;
  return static_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
}

std::optional<in_addr_t> ipv4_of(const fi_info& info) {
  return info.addr_format == FI_SOCKADDR_IN || info.addr_format == FI_SOCKADDR ? ipv4_of(info.src_addr)
                                                                               : std::nullopt;
}

bool is_loopback(in_addr_t address) { return ntohl(address) >> 24 == IN_LOOPBACKNET; }

std::optional<in_addr_t> address_of_interface(const std::string& name) {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return std::nullopt;
  std::optional<in_addr_t> address;
  for (const ifaddrs* entry = all; entry != nullptr && !address; entry = entry->ifa_next) {
    if (name == entry->ifa_name) address = ipv4_of(entry->ifa_addr);
  }
  freeifaddrs(all);
  return address;
}

// The address here that packets to the daemon leave from. Connecting a datagram socket sends nothing.
std::optional<in_addr_t> address_towards(const std::string& daemon) {
  const std::string host = daemon.substr(0, daemon.rfind(':'));
  if (host.empty() || host == "localhost" || host == "[::1]" || host.starts_with("127."))
    return htonl(INADDR_LOOPBACK);
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), "9", &hints, &found) != 0) return std::nullopt;
  const int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_in own{};
  socklen_t size = sizeof own;
  const bool routed = connect(probe, found->ai_addr, found->ai_addrlen) == 0 &&
                      getsockname(probe, reinterpret_cast<sockaddr*>(&own), &size) == 0;
  close(probe);
  freeaddrinfo(found);
  // A host's own name often resolves to loopback, which says nothing of how other hosts reach it.
  return routed && !is_loopback(own.sin_addr.s_addr) ? std::optional(own.sin_addr.s_addr) : std::nullopt;
}

// libfabric lists only interfaces that are running, which Linux reports up to a second after a link comes up.
// The process waits 3 s in all, however many providers it tries.
void await_link(in_addr_t address) {
  static std::atomic<int> attempts_left{60};
  for (; attempts_left > 0; --attempts_left) {
    ifaddrs* all = nullptr;
    if (getifaddrs(&all) != 0) return;
    bool coming_up = false;
    for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next)
      coming_up |=
          ipv4_of(entry->ifa_addr) == address && (entry->ifa_flags & (IFF_UP | IFF_RUNNING)) == IFF_UP;
    freeifaddrs(all);
    if (!coming_up) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// Lower is better.
int rank(const fi_info& info, std::optional<in_addr_t> wanted) {
  const std::optional<in_addr_t> address = ipv4_of(info);
  int place = 4;  // IPv6, or no IP at all
  if (address) place = address == wanted ? 0 : is_loopback(*address) ? 3 : 2;
  const bool layered = std::strchr(info.fabric_attr->prov_name, ';') != nullptr;
  return 2 * place + (layered ? 1 : 0);
}

}  // namespace

absl::StatusOr<FabricInfo> find_fabric(const FabricOptions& options) {
  const std::optional<in_addr_t> wanted = options.interface.empty() ? address_towards(options.daemon_address)
                                                                    : address_of_interface(options.interface);
  if (wanted) await_link(*wanted);
  const FabricInfo all = query(options.provider);
  if (!all) {
    return absl::NotFoundError(absl::StrCat("libfabric ", libfabric_version(), " has no usable provider '",
                                            options.provider,
                                            "' here: leave out --provider, or see `tileyard doctor`"));
  }
  const fi_info* best = nullptr;
  absl::btree_set<std::string> known;
  for (const fi_info* info = all.get(); info != nullptr; info = info->next) {
    // verbs without an IP address on the device offers only this, over datagrams, which is slower than tcp.
    if (std::strstr(info->fabric_attr->prov_name, "ofi_rxd") != nullptr) continue;
    known.emplace(info->domain_attr->name);
    const bool allowed = options.interface.empty() || options.interface == info->domain_attr->name ||
                         (wanted && ipv4_of(*info) == wanted);
    if (allowed && (best == nullptr || rank(*info, wanted) < rank(*best, wanted))) best = info;
  }
  if (best == nullptr) {
    return absl::NotFoundError(absl::StrCat("the provider ", options.provider, " has no interface '",
                                            options.interface, "': choose from ",
                                            absl::StrJoin(known, ", ")));
  }
  FabricInfo chosen(fi_dupinfo(best), fi_freeinfo);
  chosen->tx_attr->op_flags = 0;  // only writes need it, and they ask
  if (options.strict_registration) chosen->domain_attr->mr_mode |= FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
  return chosen;
}

std::vector<std::string> usable_providers(const FabricOptions& options) {
  std::vector<std::string> usable(kProviders.begin(), kProviders.end());
  if (!options.provider.empty()) usable = {options.provider};
  std::erase_if(usable, [&](const std::string& provider) {
    FabricOptions trial = options;
    trial.provider = provider;
    return !find_fabric(trial).ok();
  });
  return usable;
}

std::vector<std::string> rdma_devices() {
  std::vector<std::string> devices;
  for (const char* directory : {"/sys/class/infiniband", "/sys/class/cxi"}) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(directory, error))
      devices.push_back(entry.path().filename());
  }
  return devices;
}

std::string libfabric_version() { return absl::StrCat(FI_MAJOR(fi_version()), ".", FI_MINOR(fi_version())); }

}  // namespace tileyard
