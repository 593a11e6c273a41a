#include "agent/memory/segment.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr int kCollapse = 25;  // MADV_COLLAPSE, from Linux 6.1

// Empty on failure.
std::span<std::byte> map_aligned(int descriptor, std::size_t bytes) {
  std::size_t room = bytes + kHugePage;
  void* const reserved = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) return {};
  void* start = reserved;
  std::align(kHugePage, bytes, start, room);
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
    munmap(reserved, bytes + kHugePage);
    return {};
  }
  munmap(reserved, bytes + kHugePage - room);
  munmap(static_cast<std::byte*>(start) + bytes, room - bytes);
  madvise(start, bytes, MADV_DONTDUMP);
  return {static_cast<std::byte*>(start), bytes};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Segment>> Segment::create(std::int64_t bytes) {
  std::random_device random;
  const std::string name =
      absl::StrCat("tileyard-", absl::Hex(random()), absl::Hex(random()), absl::Hex(random()));
  const int descriptor = memfd_create(name.c_str(), MFD_CLOEXEC);
  std::span<std::byte> memory;
  if (descriptor >= 0 && ftruncate(descriptor, bytes) == 0) memory = map_aligned(descriptor, bytes);
  if (memory.empty()) {
    absl::Status status =
        absl::ErrnoToStatus(errno, "cannot reserve " + format_bytes(static_cast<double>(bytes)) +
                                       " of address space: raise ulimit -v and ulimit -f, or lower --memory");
    if (descriptor >= 0) close(descriptor);
    return status;
  }
  return std::unique_ptr<Segment>(new Segment(descriptor, name, memory));
}

std::string Segment::domain() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code ignored;
  return absl::StrCat(boot, " ", std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string(), " ",
                      geteuid());
}

std::string Segment::ticket() const {
  return absl::StrCat("/proc/", getpid(), "/fd/", descriptor_, " ", name_);
}

std::unique_ptr<Segment> Segment::attach(const std::string& ticket) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(ticket, ' ');
  const auto& [path, name] = parts;
  // The random name shows that the path is that segment, and not a file of some other process with that id.
  std::error_code error;
  if (name.empty() || !std::filesystem::read_symlink(path, error).string().starts_with("/memfd:" + name))
    return nullptr;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  struct stat status{};
  const std::span<std::byte> memory =
      fstat(descriptor, &status) == 0 ? map_aligned(descriptor, status.st_size) : std::span<std::byte>();
  close(descriptor);
  return memory.empty() ? nullptr : std::unique_ptr<Segment>(new Segment(-1, name, memory));
}

Segment::~Segment() {
  munmap(memory_.data(), memory_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

// A memfd ignores MADV_HUGEPAGE on most systems, but a range with one page present can be collapsed, and then
// lies where that page did. Linux interleaves a memfd by the number of the small page. So huge page k touches
// a small one whose number is k modulo the domains.
void Segment::commit(std::span<std::byte> pages, int numa_domains) {
  constexpr std::size_t kSmallPage = 4096;
  constexpr std::size_t kSmallInHuge = kHugePage / kSmallPage;
  const std::size_t domains = numa_domains;
  for (std::size_t offset = 0; offset < pages.size(); offset += kHugePage) {
    const std::size_t k = std::bit_cast<std::uintptr_t>(&pages[offset]) / kHugePage % domains;
    const std::size_t small = (k + domains - k * kSmallInHuge % domains) % domains % kSmallInHuge;
    *static_cast<volatile std::byte*>(&pages[offset + small * kSmallPage]) = std::byte{0};
  }
  // A page that has only just been touched may be busy for a moment.
  for (int tries = 0; tries < 3 && madvise(pages.data(), pages.size(), kCollapse) != 0 && errno == EAGAIN;
       ++tries)
    continue;
}

void Segment::release(std::span<std::byte> pages) { madvise(pages.data(), pages.size(), MADV_REMOVE); }

}  // namespace tileyard
