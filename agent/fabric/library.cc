#include "agent/fabric/library.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <dlfcn.h>
#include <rdma/fabric.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "core/plan/tuning.h"

namespace tileyard {
namespace {

// rxm is the layer that libfabric puts over verbs. These are the places in its queues: a connection's for
// sending, and all connections' for receiving.
constexpr int kSendPlaces = 64;
constexpr int kReceivePlaces = 128;
// rxm cuts each of the fabric's 64 messages into at most five.
constexpr int kMessagePieces = 512;

// libibverbs loads only the drivers that the host lists in /etc/libibverbs.d, or this variable does.
void name_packaged_drivers() {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib";
  std::vector<std::string> drivers;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (const std::size_t end = name.find("-rdmav"); name.starts_with("lib") && end != std::string::npos)
      drivers.push_back(name.substr(3, end - 3));
  }
  if (!drivers.empty()) setenv("RDMAV_DRIVERS", absl::StrJoin(drivers, ":").c_str(), 1);
}

// rxm gives its completion queue kSendPlaces for each process of this "universe". A card may allow as few as
// 32,767, so it counts only what the fabric can have under way.
void size_queues_for(std::int32_t agents) {
  const int universe = (agents * kTuning.chunks_per_peer + kMessagePieces) / kSendPlaces + 1;
  setenv("FI_UNIVERSE_SIZE", absl::StrCat(universe).c_str(), 1);
}

absl::StatusOr<Libfabric> load(const std::string& path) {
  void* const handle = dlopen(path.empty() ? "libfabric.so.1" : path.c_str(), RTLD_NOW);
  if (handle == nullptr) return absl::NotFoundError(absl::StrCat("cannot load libfabric: ", dlerror()));
  const auto find = [&]<class Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    return function != nullptr;
  };
  Libfabric library{};
  std::uint32_t (*version)() = nullptr;
  if (!find("fi_version", version) || !find("fi_getinfo", library.getinfo) ||
      !find("fi_dupinfo", library.dupinfo) || !find("fi_freeinfo", library.freeinfo) ||
      !find("fi_fabric", library.fabric) || !find("fi_strerror", library.strerror))
    return absl::InvalidArgumentError(path + " is not libfabric: give --libfabric a libfabric.so.1");
  library.version = absl::StrCat(FI_MAJOR(version()), ".", FI_MINOR(version()));
  if (version() >= kFabricVersion) return library;
  return absl::InvalidArgumentError(absl::StrCat(path, " is libfabric ", library.version,
                                                 ", and 1.18 or later is needed: leave out --libfabric"));
}

}  // namespace

// Each variable that changes later is set here too: giving one another value is safe among threads, and
// adding one is not.
void prepare_fabric_environment(const std::string& path) {
  // --provider and --interface choose these.
  for (const char* name : {"FI_PROVIDER", "FI_TCP_IFACE", "FI_VERBS_IFACE", "FI_VERBS_DEVICE_NAME",
                           "FI_OFI_RXM_BUFFER_SIZE", "FI_OFI_RXM_SAR_LIMIT"})
    unsetenv(name);
  if (path.empty()) {
    unsetenv("FI_PROVIDER_PATH");
    name_packaged_drivers();
  }
  // A slab's pages are given back and registered anew at the same address, which a cache would miss.
  setenv("FI_MR_CACHE_MAX_COUNT", "0", 1);
  // The agents of a host have each other's memory already, and efa would leave a file in /dev/shm for each.
  setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 1);
  setenv("FI_OFI_RXM_MSG_TX_SIZE", absl::StrCat(kSendPlaces).c_str(), 1);
  setenv("FI_OFI_RXM_MSG_RX_SIZE", absl::StrCat(kReceivePlaces).c_str(), 1);
  share_receive_buffers(true);
  size_queues_for(1);
}

absl::StatusOr<const Libfabric*> load_libfabric(const std::string& path, std::int32_t agents) {
  static const auto* const library = [&] {
    size_queues_for(agents);
    return new absl::StatusOr<Libfabric>(load(path));
  }();
  if (!library->ok()) return library->status();
  return &**library;
}

std::string packaged_libfabric_version() { return absl::StrCat(FI_MAJOR_VERSION, ".", FI_MINOR_VERSION); }

void share_receive_buffers(bool shared) { setenv("FI_OFI_RXM_USE_SRX", shared ? "1" : "0", 1); }

}  // namespace tileyard
