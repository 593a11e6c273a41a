// Choosing a libfabric provider and a network interface.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

struct fi_info;

namespace tileyard {

struct FabricOptions {
  std::string provider;
  std::string interface;       // or an RDMA device; empty to choose
  std::string daemon_address;  // HOST:PORT; the choice is the interface that leads there
  // Makes tcp hand out its own keys and use virtual addresses, as RDMA hardware does.
  bool strict_registration = false;
};

using FabricInfo = std::shared_ptr<fi_info>;

// Those that can do what an agent needs here, fastest first. If `options` names one, only that is tried.
std::vector<std::string> usable_providers(const FabricOptions& options);
absl::StatusOr<FabricInfo> find_fabric(const FabricOptions& options);

// The kernel's RDMA devices, whether or not a provider can use them.
std::vector<std::string> rdma_devices();
std::string libfabric_version();

}  // namespace tileyard
