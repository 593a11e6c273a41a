// Adds up the checksums of a file's segments from pieces that are read in any order.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "core/disk/file_mark.h"

namespace tileyard {

class OpenFile;

// Any thread may call. Each byte of the file must be added once, on one agent.
class FileChecksums {
 public:
  // Adds pieces for one thread. They count once it is destroyed. It is fastest on pieces at even distances.
  class Adder {
   public:
    // With null, it does nothing.
    explicit Adder(FileChecksums* sums) : sums_(sums) {}
    Adder(const Adder&) = delete;
    Adder& operator=(const Adder&) = delete;
    ~Adder() { flush(); }

    void add(std::int64_t offset, std::span<const std::byte> bytes);

   private:
    void flush();

    FileChecksums* sums_;
    std::int64_t segment_ = -1;
    std::int64_t end_ = 0;  // of the last piece
    std::uint32_t checksum_ = 0;
    std::int64_t distance_ = -1;  // from the end of the piece before
    std::uint64_t shift_ = 0;     // zlib's operator for that
  };

  // `file` has the size, and no checksums.
  explicit FileChecksums(FileMark file) : file_(std::move(file)), sums_(file_.segments()) {}

  // Reads a range and adds it. Throws Error.
  void read(const OpenFile& file, std::int64_t begin, std::int64_t end);
  // The same for every segment whose number leaves `agent` when divided by `agents`, on several threads. It
  // gives up once `stopping` is true.
  void read_share(const OpenFile& file, std::int32_t agent, std::int32_t agents, std::int32_t threads,
                  const std::function<bool()>& stopping);
  // With all that has been added.
  FileMark mark() const;

  // The range that the loading of tiles adds. Whoever wants the whole file must add the rest.
  std::int64_t data_begin = 0;
  std::int64_t data_end = 0;

 private:
  std::int64_t end_of(std::int64_t segment) const {
    return std::min((segment + 1) * file_.segment_bytes(), file_.bytes);
  }

  const FileMark file_;
  std::vector<std::atomic<std::uint32_t>> sums_;
};

}  // namespace tileyard
