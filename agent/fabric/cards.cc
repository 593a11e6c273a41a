#include "agent/fabric/cards.h"

#include <absl/strings/str_cat.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <thread>

namespace tileyard {

std::size_t choose_card(std::span<const Card> cards, CardRule rule, int slot) {
  std::vector<std::size_t> places(cards.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](std::size_t place) {
    const Card& card = cards[place];
    return std::tuple(-card.speed, !card.leads_to_daemon, card.name);
  });
  if (rule == CardRule::towards_daemon)
    std::ranges::stable_partition(places, [&](std::size_t place) { return cards[place].leads_to_daemon; });
  const Card& first = cards[places.front()];
  if (rule != CardRule::spread || (first.speed == 0 && first.leads_to_daemon)) return places.front();

  std::erase_if(places, [&](std::size_t place) { return cards[place].speed < first.speed; });
  const auto distance = [&](std::size_t place) { return cards[place].distance; };
  const int least = distance(std::ranges::min(places, {}, distance));
  std::erase_if(places, [&](std::size_t place) { return distance(place) > least; });
  return places[slot % places.size()];
}

std::int64_t speed_of_interface(const std::string& name) {
  std::int64_t megabits = 0;
  std::ifstream("/sys/class/net/" + name + "/speed") >> megabits;
  return std::max<std::int64_t>(megabits, 0) * 1'000'000;
}

bool is_hardware_interface(const std::string& name) {
  const std::string folder = "/sys/class/net/" + name;
  return access((folder + "/device").c_str(), F_OK) == 0 || access((folder + "/bonding").c_str(), F_OK) == 0;
}

int distance_of_device(const std::string& folder, std::span<const int> domains) {
  int home = -1;
  std::ifstream(folder + "/numa_node") >> home;
  std::ifstream row(absl::StrCat("/sys/devices/system/node/node", home, "/distance"));
  const std::vector<int> distances(std::istream_iterator<int>(row), {});
  int least = 0;
  for (const int domain : domains) {
    if (domain < std::ssize(distances) && (least == 0 || distances[domain] < least))
      least = distances[domain];
  }
  return least;
}

std::optional<in_addr_t> ipv4_of(const void* socket_address) {
  if (socket_address == nullptr || static_cast<const sockaddr*>(socket_address)->sa_family != AF_INET)
    return std::nullopt;
  return static_cast<const sockaddr_in*>(socket_address)->sin_addr.s_addr;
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

// Connecting a datagram socket sends nothing.
std::optional<in_addr_t> address_towards(const std::string& daemon) {
  const std::string host = daemon.substr(0, daemon.rfind(':'));
  if (host == "localhost" || host == "[::1]" || host.starts_with("127.")) return htonl(INADDR_LOOPBACK);
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (host.empty() || getaddrinfo(host.c_str(), "9", &hints, &found) != 0) return std::nullopt;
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

void await_link(in_addr_t address) {
  for (int attempt = 0; attempt < 60; ++attempt) {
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

std::vector<std::string> rdma_devices() {
  std::vector<std::string> devices;
  for (const char* directory : {"/sys/class/infiniband", "/sys/class/cxi"}) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(directory, error))
      devices.push_back(entry.path().filename());
  }
  std::ranges::sort(devices);
  return devices;
}

}  // namespace tileyard
