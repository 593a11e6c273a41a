// A host's network cards, and which of them an agent should take.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tileyard {

struct Card {
  std::string name;        // of an interface or an RDMA device
  std::int64_t speed = 0;  // in bit/s; 0 if unknown
  int distance = 0;        // from the agent's cores, as the firmware gives it between NUMA domains
  bool leads_to_daemon = false;
};

// From the best to the safest. Not every network lets one host's second card reach another's first, and not
// every fast card is cabled to all hosts.
enum class CardRule : std::uint8_t {
  spread,          // the fastest, then the nearest; the agents of a host take turns among equals
  first_fastest,   // the same card for all agents of a host
  towards_daemon,  // or else the first of the fastest
};
inline constexpr int kCardRules = 3;

// A place in `cards`, which is not empty. `slot` counts the agents of the host.
std::size_t choose_card(std::span<const Card> cards, CardRule rule, int slot);

// In bit/s; 0 if Linux does not say.
std::int64_t speed_of_interface(const std::string& name);
// Bridges and virtual cables claim a speed too.
bool is_hardware_interface(const std::string& name);
// Of the device with this folder in /sys, to the nearest of these NUMA domains. 0 if Linux does not say.
int distance_of_device(const std::string& folder, std::span<const int> domains);

std::optional<in_addr_t> ipv4_of(const void* socket_address);
bool is_loopback(in_addr_t address);
std::optional<in_addr_t> address_of_interface(const std::string& name);
// The address here that packets to the daemon's HOST:PORT leave from.
std::optional<in_addr_t> address_towards(const std::string& daemon);
// libfabric lists only interfaces that are running, which Linux reports up to a second after a link comes up.
void await_link(in_addr_t address);

// The kernel's RDMA devices, whether or not a provider can use them.
std::vector<std::string> rdma_devices();

}  // namespace tileyard
