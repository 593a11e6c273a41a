// libfabric, which is loaded only when agents need it, from the package or from a site's own copy.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

struct fi_fabric_attr;
struct fi_info;
struct fid_fabric;

namespace tileyard {

// Its functions that are not inline. Any thread may call them.
struct Libfabric {
  int (*getinfo)(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
                 const fi_info* hints, fi_info** found);
  fi_info* (*dupinfo)(const fi_info* info);
  void (*freeinfo)(fi_info* info);
  int (*fabric)(fi_fabric_attr* attributes, fid_fabric** opened, void* context);
  const char* (*strerror)(int error);
  std::string version;  // such as "1.22"
};

// The oldest release that will do, as libfabric encodes it.
inline constexpr std::uint32_t kFabricVersion = 1 << 16 | 18;

// Gives libfabric and libibverbs our settings, in place of those that a site's modules have left for an MPI.
// Call it while the process has one thread. `path` is as for load_libfabric.
void prepare_fabric_environment(const std::string& path);

// The package's, if `path` is empty. Its queues are sized for that many agents. The first call decides for
// the process.
absl::StatusOr<const Libfabric*> load_libfabric(const std::string& path, std::int32_t agents);

std::string packaged_libfabric_version();

// Whether connections of verbs share their receive buffers, from the next query on. Not every card can.
void share_receive_buffers(bool shared);

}  // namespace tileyard
