#include "agent/memory/page_file.h"

#include <libdeflate.h>

#include <cstring>

#include "core/store/pages.h"

namespace tileyard {
namespace {

constexpr std::size_t kMostDiskThreads = 5;
// Tiles are not aligned as the disk needs, so they go through a buffer. It stays in cache for the checksum.
struct alignas(Pages::kAlignment) PageBuffer {
  std::array<std::byte, std::size_t{1} << 20> bytes;
};

}  // namespace

void PageFile::start(StoredTile& tile, bool write) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) return;
  waiting_.push_back({&tile, write});
  if (threads_.size() < std::min(active_ + waiting_.size(), kMostDiskThreads))
    threads_.emplace_back([this] { serve(); });
  added_.notify_one();
}

void PageFile::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  added_.notify_all();
  std::vector<std::thread> threads = std::move(threads_);
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
}

void PageFile::serve() {
  pthread_setname_np(pthread_self(), "disk");
  const auto buffer = std::make_unique_for_overwrite<PageBuffer>();
  std::unique_lock lock(mutex_);
  while (true) {
    added_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Transfer transfer = waiting_.front();
    waiting_.pop_front();
    if (active_++ == 0) busy_since_ = now();
    lock.unlock();
    const std::optional<StoreFault> fault = carry_out(transfer, buffer->bytes.data());
    lock.lock();
    if (--active_ == 0) busy_ += now() - busy_since_;
    lock.unlock();
    done_(*transfer.tile, fault ? &*fault : nullptr);
    lock.lock();
  }
}

std::optional<StoreFault> PageFile::carry_out(const Transfer& transfer, std::byte* buffer) {
  std::uint32_t checksum = 0;
  int error = open();
  if (error == 0) error = move(transfer, buffer, checksum);
  if (transfer.write) transfer.tile->checksum = checksum;
  if (error == 0 && checksum == transfer.tile->checksum) return std::nullopt;
  const std::string cause = error != 0 ? std::generic_category().message(error) : "it fails its checksum";
  if (transfer.write) {
    return StoreFault{StoreFault::Kind::disk_failed,
                      concat("agent ", index_of(self_), " cannot write tiles to ", directory_, ": ", cause,
                             "; make room there, or name another disk with --scratch")};
  }
  return StoreFault{StoreFault::Kind::damaged,
                    concat("a tile that agent ", index_of(self_), " has paged out to ", directory_,
                           " is damaged: ", cause, "; try again, and its array is rebuilt if it can be")};
}

// A file system that has no direct transfers, and that the user has named, does without.
int PageFile::open() {
  const std::scoped_lock lock(mutex_);
  if (file_) return 0;
  std::string path = directory_ + "/tileyard-pages-XXXXXX";
  file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file_) return errno;
  unlink(path.c_str());
  fcntl(file_.number(), F_SETFL, O_DIRECT);
  return 0;
}

int PageFile::move(const Transfer& transfer, std::byte* buffer, std::uint32_t& checksum) const {
  const StoredTile& tile = *transfer.tile;
  for (Index done = 0; done < tile.bytes;) {
    const Index count = std::min<Index>(tile.bytes - done, sizeof(PageBuffer));
    const Index length = Pages::length_for(count);
    if (transfer.write) {
      std::memcpy(buffer, tile.data + done, count);
      std::memset(buffer + count, 0, length - count);
    }
    for (Index moved = 0; moved < length;) {
      const Index offset = tile.page + done + moved;
      const ssize_t more = transfer.write ? pwrite(file_.number(), buffer + moved, length - moved, offset)
                                          : pread(file_.number(), buffer + moved, length - moved, offset);
      if (more == 0 || (more < 0 && errno != EINTR)) return more == 0 ? ENODATA : errno;
      moved += std::max<ssize_t>(more, 0);
    }
    checksum = libdeflate_crc32(checksum, buffer, count);
    if (!transfer.write) std::memcpy(tile.data + done, buffer, count);
    done += count;
  }
  return 0;
}

void PageFile::discard(Index offset, Index length) {
  const std::scoped_lock lock(mutex_);
  const Index size = file_ ? lseek(file_.number(), 0, SEEK_END) : 0;
  if (offset >= size) return;
  if (length < size - offset)
    fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
  else
    std::ignore = ftruncate(file_.number(), offset);
}

Nanoseconds PageFile::busy() const {
  const std::scoped_lock lock(mutex_);
  return busy_ + (active_ > 0 ? now() - busy_since_ : 0);
}

}  // namespace tileyard
