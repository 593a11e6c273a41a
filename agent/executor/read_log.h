// The values that `read` has given a job's program, which a resumed job is given again.
#pragma once

#include <algorithm>
#include <span>
#include <string>

namespace tileyard {

// Every agent counts the bytes, but one is enough to keep them. It belongs to whoever is driving the job.
class ReadLog {
 public:
  explicit ReadLog(bool keeps_bytes) : keeps_bytes_(keeps_bytes) {}

  void add(std::span<const std::byte> value) {
    count_ += value.size();
    if (overflowed() || !keeps_bytes_)
      std::string().swap(bytes_);
    else
      bytes_.append(reinterpret_cast<const char*>(value.data()), value.size());
  }
  const std::string& bytes() const { return bytes_; }
  // Whether they have become too many to keep, which every agent knows. No later step can be resumed from.
  bool overflowed() const { return count_ > kMostBytes; }

  // Before the program runs, with the bytes of the snapshot that it resumes from.
  void restore(std::string bytes) {
    bytes_ = std::move(bytes);
    count_ = bytes_.size();
  }
  // A program that asks for more than there is gets less, and `replayed_exactly` then says so.
  void replay(std::span<std::byte> value) {
    bytes_.copy(reinterpret_cast<char*>(value.data()), value.size(), std::min(replayed_, bytes_.size()));
    replayed_ += value.size();
  }
  bool replayed_exactly() const { return replayed_ == bytes_.size(); }

 private:
  // The log lies outside the memory budget, and each snapshot's index holds all of it.
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20;

  const bool keeps_bytes_;
  std::string bytes_;
  std::size_t count_ = 0;
  std::size_t replayed_ = 0;
};

}  // namespace tileyard
