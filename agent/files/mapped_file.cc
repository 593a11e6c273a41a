#include "agent/files/mapped_file.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace tileyard {
namespace {

constexpr std::array<long, 5> kLocalFileSystems = {EXT4_SUPER_MAGIC, 0x58465342 /* XFS */, BTRFS_SUPER_MAGIC,
                                                   TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};

// A fixed table, since the handler can take no lock.
struct Mapping {
  std::atomic<std::byte*> begin{nullptr};
  std::atomic<std::size_t> bytes{0};  // 0 while the slot is being filled or emptied
  std::atomic<bool> damaged{false};
};
std::array<Mapping, 64> mappings;
struct sigaction earlier_action;

void on_bus_error(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto* address = static_cast<std::byte*>(info->si_addr);
  for (Mapping& mapping : mappings) {
    std::byte* const begin = mapping.begin;
    if (address < begin || address >= begin + mapping.bytes) continue;
    mapping.damaged = true;
    if (mmap(begin, mapping.bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1,
             0) != MAP_FAILED)
      return;
  }
  sigaction(SIGBUS, &earlier_action, nullptr);  // the fault comes again, and takes its usual course
}

bool install_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGBUS, &action, &earlier_action) == 0;
}

}  // namespace

std::unique_ptr<MappedFile> MappedFile::map(const OpenFile& file, std::size_t bytes) {
  static const bool guarded = install_handler();
  struct statfs system{};
  if (!guarded || fstatfs(file.descriptor(), &system) != 0 ||
      std::ranges::count(kLocalFileSystems, system.f_type) == 0)
    return nullptr;
  void* const memory = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return nullptr;
  for (std::size_t slot = 0; slot < mappings.size(); ++slot) {
    std::byte* vacant = nullptr;
    if (!mappings[slot].begin.compare_exchange_strong(vacant, static_cast<std::byte*>(memory))) continue;
    mappings[slot].damaged = false;
    mappings[slot].bytes = bytes;
    return std::unique_ptr<MappedFile>(new MappedFile(file.descriptor(), slot));
  }
  munmap(memory, bytes);
  return nullptr;
}

MappedFile::~MappedFile() {
  const std::size_t size = mappings[slot_].bytes.exchange(0);
  munmap(mappings[slot_].begin.exchange(nullptr), size);
}

std::span<const std::byte> MappedFile::bytes() const {
  return {mappings[slot_].begin.load(), mappings[slot_].bytes.load()};
}

// The rest of a shortened file's last page reads as zeros without a signal, so the size counts too.
bool MappedFile::damaged() const {
  struct stat status{};
  return mappings[slot_].damaged || fstat(descriptor_, &status) != 0 || status.st_size < std::ssize(bytes());
}

}  // namespace tileyard
