#include "agent/fabric/routes.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <net/if.h>
#include <rdma/fabric.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <set>

#include "agent/fabric/cards.h"
#include "agent/memory/host_memory.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

// Others that libfabric offers run on any Ethernet card, more slowly than tcp. Omni-Path has verbs too, which
// registers memory more safely than opx.
constexpr std::array<std::string_view, 5> kProviders = {"cxi", "efa", "verbs", "opx", "tcp"};
// What the provider and the fabric register for messages, and what verbs adds for each peer if the card
// cannot share receive buffers.
constexpr std::int64_t kMessageBytes = std::int64_t{64} << 20;
constexpr std::int64_t kUnsharedBytesForAPeer = std::int64_t{2} << 20;

using Info = std::shared_ptr<fi_info>;

Info query(const Libfabric& library, const std::string& provider) {
  const Info hints(library.dupinfo(nullptr), library.freeinfo);
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  // rxm keeps the first to itself. The second rules out iWARP, whose writes complete before they have left.
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE | FI_TRANSMIT_COMPLETE;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->fabric_attr->prov_name = strdup(provider.c_str());
  fi_info* found = nullptr;
  if (library.getinfo(kFabricVersion, nullptr, nullptr, 0, hints.get(), &found) != 0) return nullptr;
  return {found, library.freeinfo};
}

std::optional<in_addr_t> address_of(const fi_info& info) {
  return info.addr_format == FI_SOCKADDR_IN || info.addr_format == FI_SOCKADDR ? ipv4_of(info.src_addr)
                                                                               : std::nullopt;
}

bool is_layered(const fi_info& info) { return std::strchr(info.fabric_attr->prov_name, ';') != nullptr; }

std::string device_folder_of(const fi_info& info) {
  if (info.nic != nullptr && info.nic->bus_attr != nullptr && info.nic->bus_attr->bus_type == FI_BUS_PCI) {
    const fi_pci_attr& pci = info.nic->bus_attr->attr.pci;
    return absl::StrFormat("/sys/bus/pci/devices/%04x:%02x:%02x.%x", pci.domain_id, pci.bus_id, pci.device_id,
                           pci.function_id);
  }
  const char* name = info.domain_attr->name;
  return absl::StrCat("/sys/class/", if_nametoindex(name) != 0 ? "net/" : "infiniband/", name, "/device");
}

Card card_of(const fi_info& info, bool leads_to_daemon, const FabricOptions& options) {
  Card card{info.domain_attr->name, 0, distance_of_device(device_folder_of(info), options.numa_domains),
            leads_to_daemon};
  if (if_nametoindex(card.name.c_str()) != 0) {
    if (leads_to_daemon || is_hardware_interface(card.name)) card.speed = speed_of_interface(card.name);
  } else if (info.nic != nullptr && info.nic->link_attr != nullptr) {
    card.speed = static_cast<std::int64_t>(info.nic->link_attr->speed);
  }
  return card;
}

// What one provider has on this host.
class Offers {
 public:
  // `wanted` is the address of the interface that was named, or else of the one that leads to the daemon.
  Offers(const Libfabric& library, const std::string& provider, const FabricOptions& options,
         std::optional<in_addr_t> wanted)
      : all_(query(library, provider)) {
    for (const fi_info* info = all_.get(); info != nullptr; info = info->next) {
      // verbs without an IP address on the device offers only this, over datagrams, which is slower than tcp.
      if (std::strstr(info->fabric_attr->prov_name, "ofi_rxd") != nullptr) continue;
      names_.emplace(info->domain_attr->name);
      if (options.interface.empty() || options.interface == info->domain_attr->name ||
          (wanted && address_of(*info) == wanted))
        infos_.push_back(info);
    }
    // The sockets of a daemon's agents stay on loopback if it does. Otherwise that comes after all but IPv6.
    keep_least([&](const fi_info& info) {
      const std::optional<in_addr_t> address = address_of(info);
      if (!address || !is_loopback(*address)) return address ? 1 : 3;
      return address == wanted && if_nametoindex(info.domain_attr->name) != 0 ? 0 : 2;
    });
    keep_least(is_layered);
    // A card comes once for each of its addresses and of the provider's variants.
    std::ranges::stable_partition(infos_, [&](const fi_info* info) { return address_of(*info) == wanted; });
    std::set<std::string_view> seen;
    std::erase_if(infos_, [&](const fi_info* info) { return !seen.insert(info->domain_attr->name).second; });
    for (const fi_info* info : infos_)
      cards_.push_back(card_of(*info, wanted && address_of(*info) == wanted, options));
  }

  bool empty() const { return infos_.empty(); }
  // Of all the provider's cards, whichever was named.
  const std::set<std::string>& names() const { return names_; }
  const fi_info& choose(int rule, int slot) const {
    return *infos_[choose_card(cards_, static_cast<CardRule>(rule), slot)];
  }

 private:
  template <class Rank>
  void keep_least(const Rank& rank) {
    if (infos_.empty()) return;
    const auto least = rank(*std::ranges::min(infos_, {}, [&](const fi_info* info) { return rank(*info); }));
    std::erase_if(infos_, [&](const fi_info* info) { return rank(*info) != least; });
  }

  Info all_;
  std::set<std::string> names_;
  std::vector<const fi_info*> infos_;
  std::vector<Card> cards_;
};

absl::Status no_such_provider(const Libfabric& library, const std::string& provider) {
  return absl::NotFoundError(absl::StrCat("libfabric ", library.version, " has no usable provider '",
                                          provider, "' here: leave out --provider"));
}

// One walk down the routes.
class RouteSearch {
 public:
  RouteSearch(const Libfabric& library, const FabricOptions& options, std::int32_t agents,
              absl::FunctionRef<absl::Status(const FabricOffer&)> open)
      : library_(library),
        options_(options),
        agents_(agents),
        open_(open),
        wanted_(options.interface.empty() ? address_towards(options.daemon_address)
                                          : address_of_interface(options.interface)) {
    if (wanted_) await_link(*wanted_);
  }

  absl::StatusOr<Route> run() {
    const bool named = !options_.provider.empty();
    const auto named_place = std::ranges::find(kProviders, options_.provider) - kProviders.begin();
    for (int place = 0; place <= std::ssize(kProviders); ++place) {
      if (named ? place != named_place : place == std::ssize(kProviders)) continue;
      const int first = 1 + place * kCardRules;
      if (first + kCardRules <= options_.first_route || first > options_.last_route) continue;
      std::optional<Route> route =
          try_provider(named ? options_.provider : std::string(kProviders[place]), first);
      if (!route) continue;
      if (route->next == 0 && !named && route->provider != kProviders.back())
        route->next = first + kCardRules;
      if (route->next > options_.last_route) route->next = 0;
      if (!named && route->provider == kProviders.back()) note_unused_devices();
      route->losses = losses_;
      return *route;
    }
    if (!losses_.empty()) return absl::UnavailableError("it " + losses_.back());
    if (cards_seen_.empty()) return no_such_provider(library_, named ? options_.provider : "tcp");
    return absl::NotFoundError(absl::StrCat(named ? "the provider " + options_.provider : "libfabric",
                                            " has no interface '", options_.interface, "': choose from ",
                                            absl::StrJoin(cards_seen_, ", ")));
  }

 private:
  // `first` is the number of its first route.
  std::optional<Route> try_provider(const std::string& provider, int first) {
    const std::size_t earlier_losses = losses_.size();
    std::optional<Route> route = try_cards(provider, first, 0);
    if (route || provider != "verbs") return route;
    share_receive_buffers(false);
    std::vector<std::string> losses = std::exchange(losses_, {});
    route = try_cards(provider, first, agents_ * kUnsharedBytesForAPeer);
    if (route) losses.resize(earlier_losses);
    if (losses.size() == earlier_losses) losses.insert(losses.end(), losses_.begin(), losses_.end());
    losses_ = std::move(losses);
    if (!route) share_receive_buffers(true);
    return route;
  }

  std::optional<Route> try_cards(const std::string& provider, int first, std::int64_t bytes_for_peers) {
    const Offers offers(library_, provider, options_, wanted_);
    cards_seen_.insert(offers.names().begin(), offers.names().end());
    if (offers.empty()) return std::nullopt;
    const fi_info* tried = nullptr;
    for (int rule = 0; rule < kCardRules; ++rule) {
      const fi_info& info = offers.choose(rule, options_.slot);
      if (first + rule < options_.first_route || first + rule > options_.last_route || &info == tried)
        continue;
      tried = &info;
      if (const absl::Status status = try_card(provider, info, bytes_for_peers); !status.ok()) {
        losses_.push_back(
            absl::StrCat("cannot use ", provider, " on ", info.domain_attr->name, ": ", status.message()));
        continue;
      }
      int next = rule + 1;
      while (next < kCardRules && &offers.choose(next, options_.slot) == &info) ++next;
      return Route{first + rule, next < kCardRules ? first + next : 0, provider, info.domain_attr->name};
    }
    return std::nullopt;
  }

  // A provider that was named is taken even if it can lock only part of the budget.
  absl::Status try_card(const std::string& provider, const fi_info& info, std::int64_t bytes_for_peers) {
    const std::int64_t locked = options_.budget + kMessageBytes + bytes_for_peers;
    const bool locks = (info.domain_attr->mr_mode & FI_MR_ALLOCATED) != 0 && provider != "tcp";
    absl::Status lack;
    if (const std::optional<std::int64_t> limit = locks ? lock_limit_below(locked) : std::nullopt) {
      lack = absl::ResourceExhaustedError(absl::StrCat(
          "RDMA locks all ", format_bytes(static_cast<double>(locked)), " of an agent, and ulimit -l allows ",
          format_bytes(static_cast<double>(*limit)),
          ". Ask for 'memlock unlimited' in limits.conf, and for LimitMEMLOCK=infinity in slurmd's unit"));
      if (options_.provider.empty()) return lack;
    }
    FabricOffer offer{&library_, Info(library_.dupinfo(&info), library_.freeinfo),
                      provider == "opx" || options_.strict_registration};  // opx's table of keys has no lock
    offer.info->tx_attr->op_flags = 0;  // only writes need them, and they ask
    if (options_.strict_registration) offer.info->domain_attr->mr_mode |= FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
    const absl::Status status = open_(offer);
    return status.ok() || lack.ok() ? status : lack;
  }

  void note_unused_devices() {
    const std::vector<std::string> devices = rdma_devices();
    if (devices.empty() || !losses_.empty() || options_.first_route > 1 || !options_.interface.empty())
      return;
    losses_.push_back(absl::StrCat("cannot use ", absl::StrJoin(devices, ", "), ": libfabric ",
                                   library_.version,
                                   " has no provider for it. For verbs, give the device an IP address; "
                                   "otherwise name the site's libfabric with --libfabric"));
  }

  const Libfabric& library_;
  const FabricOptions& options_;
  const std::int32_t agents_;
  const absl::FunctionRef<absl::Status(const FabricOffer&)> open_;
  const std::optional<in_addr_t> wanted_;
  std::set<std::string> cards_seen_;
  std::vector<std::string> losses_;
};

}  // namespace

absl::StatusOr<Route> take_first_route(const FabricOptions& options, std::int32_t agents,
                                       absl::FunctionRef<absl::Status(const FabricOffer&)> open) {
  const absl::StatusOr<const Libfabric*> library = load_libfabric(options.library, agents);
  if (!library.ok()) return library.status();
  return RouteSearch(**library, options, agents, open).run();
}

absl::Status check_fabric_names(const FabricOptions& options) {
  const auto is_part = [&](const std::string& device) { return options.interface.starts_with(device); };
  if (!options.interface.empty() && if_nametoindex(options.interface.c_str()) == 0 &&
      std::ranges::none_of(rdma_devices(), is_part))
    return absl::NotFoundError("this host has no interface '" + options.interface +
                               "': see `tileyard doctor`");
  if (options.provider.empty() && options.library.empty()) return absl::OkStatus();

  const absl::StatusOr<const Libfabric*> library = load_libfabric(options.library, 1);
  if (!library.ok() || options.provider.empty()) return library.status();
  fi_info* found = nullptr;
  (*library)->getinfo(kFabricVersion, nullptr, nullptr, FI_PROV_ATTR_ONLY, nullptr, &found);
  const Info all(found, (*library)->freeinfo);
  std::set<std::string> missing = absl::StrSplit(options.provider, ';');
  for (const fi_info* info = all.get(); info != nullptr; info = info->next)
    missing.erase(info->fabric_attr->prov_name);
  return missing.empty() ? absl::OkStatus() : no_such_provider(**library, options.provider);
}

}  // namespace tileyard
