#include "agent/files/file_checksums.h"

#include <libdeflate.h>
#include <sched.h>
#include <zlib.h>

#include <array>
#include <future>

#include "agent/files/open_file.h"

namespace tileyard {
namespace {

// It stays in the second-level cache.
constexpr std::int64_t kBufferBytes = std::int64_t{256} << 10;
constexpr std::int64_t kBytesBetweenLooks = std::int64_t{16} << 20;

// A new thread is pinned to the core of the worker that made it.
void use_all_cores() {
  constexpr int kMostCores = 8192;
  std::array<cpu_set_t, kMostCores / CPU_SETSIZE> cores{};
  if (sched_getaffinity(getpid(), sizeof cores, cores.data()) == 0)
    sched_setaffinity(0, sizeof cores, cores.data());
}

}  // namespace

void FileChecksums::Adder::add(std::int64_t offset, std::span<const std::byte> bytes) {
  while (sums_ != nullptr && !bytes.empty() && offset < sums_->file_.bytes) {
    const std::int64_t segment = offset / sums_->file_.segment_bytes();
    const std::int64_t count = std::min<std::int64_t>(std::ssize(bytes), sums_->end_of(segment) - offset);
    const std::uint32_t piece = ~libdeflate_crc32(~0U, bytes.data(), count);
    if (segment == segment_ && offset >= end_) {
      if (const std::int64_t distance = offset + count - end_; std::exchange(distance_, distance) != distance)
        shift_ = crc32_combine_gen(distance);
      checksum_ = crc32_combine_op(checksum_, piece, shift_);
    } else {
      flush();
      segment_ = segment;
      checksum_ = piece;
    }
    end_ = offset += count;
    bytes = bytes.subspan(count);
  }
}

void FileChecksums::Adder::flush() {
  if (segment_ >= 0) sums_->sums_[segment_] ^= crc32_combine(checksum_, 0, sums_->end_of(segment_) - end_);
}

void FileChecksums::read(const OpenFile& file, std::int64_t begin, std::int64_t end) {
  std::vector<std::byte> buffer(std::clamp<std::int64_t>(end - begin, 0, kBufferBytes));
  for (Adder adder(this); begin < end;) {
    const ssize_t count = pread(file.descriptor(), buffer.data(), std::min(end - begin, kBufferBytes), begin);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw file.error("read");
    if (count == 0) throw invalid_input(file.name(), " became shorter while it was being read");
    adder.add(begin, std::span(buffer).first(count));
    begin += count;
  }
}

void FileChecksums::read_share(const OpenFile& file, std::int32_t agent, std::int32_t agents,
                               std::int32_t threads, const std::function<bool()>& stopping) {
  std::atomic<std::int64_t> next = agent;
  const auto work = [&] {
    use_all_cores();
    for (std::int64_t segment = 0; (segment = next.fetch_add(agents)) < file_.segments();) {
      for (std::int64_t at = segment * file_.segment_bytes(); at < end_of(segment) && !stopping();
           at += kBytesBetweenLooks) {
        read(file, at, std::min(at + kBytesBetweenLooks, end_of(segment)));
      }
    }
  };
  std::vector<std::future<void>> readers;
  for (std::int64_t first = agent; first < file_.segments() && std::ssize(readers) < threads; first += agents)
    readers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& reader : readers) reader.get();
}

FileMark FileChecksums::mark() const {
  FileMark mark = file_;
  mark.checksums.assign(sums_.begin(), sums_.end());
  return mark;
}

}  // namespace tileyard
