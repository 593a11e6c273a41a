// The ways in which agents may reach each other. A route is a provider and a rule for choosing a card. Routes
// are numbered from the fastest, alike on all hosts, so that the daemon can have all agents take the same.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "agent/fabric/library.h"

namespace tileyard {

// Needs no fabric, since all agents map each other's memory.
inline constexpr int kSharedMemoryRoute = 0;

struct FabricOptions {
  std::string provider;        // empty to choose
  std::string interface;       // or an RDMA device; empty to choose
  std::string daemon_address;  // HOST:PORT; empty if there is none yet
  // Makes tcp behave as the strictest hardware does: its own keys, virtual addresses, one call at a time.
  bool strict_registration = false;
  std::string library;  // as for load_libfabric
  int first_route = 1;
  int last_route = std::numeric_limits<int>::max();

  // Of this agent.
  int slot = 0;
  std::vector<int> numa_domains;
  std::int64_t budget = 0;
};

// A provider on one card, as libfabric offers it.
struct FabricOffer {
  const Libfabric* library = nullptr;
  std::shared_ptr<fi_info> info;
  bool one_call_at_a_time = false;
};

struct Route {
  int number = kSharedMemoryRoute;
  int next = 0;  // the first later one that differs on this host; 0 if there is none
  std::string provider = "none";
  std::string card;
  // What would have been faster, why it was passed over, and what to do about it.
  std::vector<std::string> losses;
};

// Tries the routes that `options` allow in turn, until `open` succeeds with one.
absl::StatusOr<Route> take_first_route(const FabricOptions& options, std::int32_t agents,
                                       absl::FunctionRef<absl::Status(const FabricOffer&)> open);

// For agents that need no fabric: whether the provider and the interface that were named exist.
absl::Status check_fabric_names(const FabricOptions& options);

}  // namespace tileyard
