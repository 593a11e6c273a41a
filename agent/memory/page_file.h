// The file on the node's disk that holds an agent's paged tiles, and the threads that move them.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "agent/pool/clock.h"
#include "core/disk/descriptor.h"
#include "core/store/store_port.h"

namespace tileyard {

// The file has no name, so it goes with the process, and it bypasses the page cache. It and the threads come
// with the first write. Any thread may call.
class PageFile {
 public:
  // It runs on the file's own threads.
  using Done = std::function<void(StoredTile&, const StoreFault*)>;

  PageFile(std::string directory, AgentId self, Done done)
      : directory_(std::move(directory)), self_(self), done_(std::move(done)) {}
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;
  ~PageFile() { stop(); }

  // As in StorePort, whose caller bounds how many wait.
  void start(StoredTile& tile, bool write);
  // Waits for what is under way, and starts no more.
  void stop();
  // Gives the disk back a part of the file that holds no page.
  void discard(Index offset, Index length);
  // For how long it has been reading or writing.
  Nanoseconds busy() const;

 private:
  struct Transfer {
    StoredTile* tile;
    bool write;
  };

  void serve();
  // These two give errno, or 0.
  int open();
  int move(const Transfer& transfer, std::byte* buffer, std::uint32_t& checksum) const;
  std::optional<StoreFault> carry_out(const Transfer& transfer, std::byte* buffer);

  const std::string directory_;
  const AgentId self_;
  const Done done_;

  mutable std::mutex mutex_;
  Descriptor file_;
  std::condition_variable added_;
  std::deque<Transfer> waiting_;
  std::vector<std::thread> threads_;
  std::size_t active_ = 0;
  Nanoseconds busy_ = 0, busy_since_ = 0;
  bool stopping_ = false;
};

}  // namespace tileyard
