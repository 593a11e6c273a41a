// An address range that other agents on this host can map.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>

namespace tileyard {

inline constexpr std::int64_t kHugePage = std::int64_t{2} << 20;

// A sparse memfd, mapped at a multiple of kHugePage. It has no name in any file system, so nothing is left
// behind.
class Segment {
 public:
  static absl::StatusOr<std::unique_ptr<Segment>> create(std::int64_t bytes);
  // Maps a peer's segment. Null if it is out of reach, as from another host, container or user.
  static std::unique_ptr<Segment> attach(const std::string& ticket);

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // Processes can attach each other's segments only if this is the same for them.
  static std::string domain();
  // What `attach` needs.
  std::string ticket() const;
  std::span<std::byte> memory() const { return memory_; }

  // Backs whole huge pages with memory, as huge pages where the kernel can. Their policy interleaves them
  // over that many NUMA domains.
  static void commit(std::span<std::byte> pages, int numa_domains = 1);
  // Gives their memory back. They must not be registered with the fabric.
  static void release(std::span<std::byte> pages);

 private:
  Segment(int descriptor, std::string name, std::span<std::byte> memory)
      : descriptor_(descriptor), name_(std::move(name)), memory_(memory) {}

  int descriptor_;
  std::string name_;
  std::span<std::byte> memory_;
};

}  // namespace tileyard
