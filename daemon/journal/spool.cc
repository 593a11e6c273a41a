#include "daemon/journal/spool.h"

#include <absl/strings/numbers.h>

#include "core/byte_count.h"
#include "daemon/journal/folders.h"
#include "daemon/journal/spool_format.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxQueuedBytes = std::int64_t{64} << 20;
constexpr std::int64_t kQueueSlotBytes = 256;  // so that the queue also has a bound in records

constexpr const char* kFolder = "spool";
constexpr const char* kExtension = ".spool";

// Nothing for somebody else's file.
std::optional<std::int64_t> number_of(const fs::path& file) {
  std::int64_t number = 0;
  if (file.extension() != kExtension || !absl::SimpleAtoi(file.stem().string(), &number)) return std::nullopt;
  return number;
}

}  // namespace

Spool::Spool(const fs::path& directory, std::int64_t budget, const std::set<std::int64_t>& keep)
    : folder_(directory / kFolder), budget_(budget) {
  for (const fs::path& file : files_in(folder_)) {
    const std::optional<std::int64_t> number = number_of(file);
    if (!number) continue;
    std::error_code error;
    if (!keep.contains(*number)) {
      thread_.post([file] { unlink(file.c_str()); });
    } else if (const auto size = static_cast<std::int64_t>(fs::file_size(file, error)); !error) {
      files_[*number] = {.bytes = size, .open = false};
      bytes_ += size;
    }
  }
}

absl::Status Spool::check_format(const fs::path& directory) {
  for (const fs::path& file : files_in(directory / kFolder)) {
    if (!number_of(file) || !is_newer_spool_file(file)) continue;
    return absl::FailedPreconditionError("the spool file " + file.string() +
                                         " is from a newer Tileyard: resume with that release");
  }
  return absl::OkStatus();
}

void Spool::discard(const fs::path& directory) {
  for (const fs::path& file : files_in(directory / kFolder)) {
    if (number_of(file)) unlink(file.c_str());
  }
  rmdir((directory / kFolder).c_str());
}

Spool::~Spool() = default;

void Spool::append(std::int64_t number, std::string record) {
  const std::scoped_lock lock(mutex_);
  if (!charge(number, kSpoolFrameBytes + std::ssize(record))) return;
  queued_bytes_ += kQueueSlotBytes + std::ssize(record);
  thread_.post([this, number, record = std::move(record)] {
    write(number, &record);
    std::vector<std::function<void()>> wakes;
    {
      const std::scoped_lock lock(mutex_);
      queued_bytes_ -= kQueueSlotBytes + std::ssize(record);
      if (queued_bytes_ < kMaxQueuedBytes) wakes.swap(wakes_);
    }
    for (const auto& wake : wakes) wake();
  });
}

bool Spool::has_room(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  if (queued_bytes_ < kMaxQueuedBytes) return true;
  wakes_.push_back(std::move(wake));
  return false;
}

void Spool::flush(std::int64_t number, Done done) {
  thread_.post(
      [this, number, done = std::move(done)] { done(status_of(number).value_or(absl::OkStatus())); });
}

void Spool::finish(std::int64_t number, Done done) {
  const std::scoped_lock lock(mutex_);
  const auto file = files_.find(number);
  const bool open = file != files_.end() && std::exchange(file->second.open, false);
  thread_.post([this, number, open, done = std::move(done)] {
    if (open) write(number, nullptr);
    syncs_.post([this, number, done] {
      absl::Status status = status_of(number).value_or(absl::OkStatus());
      if (status.ok()) status = sync_spool_file(path_of(number));
      if (done) done(status);
    });
  });
}

void Spool::remove(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto file = files_.extract(number);
  if (!file) return;
  bytes_ -= file.mapped().bytes;
  thread_.post([this, number] { erase(number); });
}

void Spool::read(std::int64_t number, std::int64_t position,
                 std::function<void(absl::StatusOr<Record>)> done) {
  thread_.post([this, number, position, done = std::move(done)] {
    if (const auto status = status_of(number); status && !status->ok()) return done(*status);
    const auto writer = writers_.find(number);
    if (writer != writers_.end() && writer->second->end() == position)
      return done(Record{std::nullopt, position});
    done(read_spool_file(path_of(number), number, position));
  });
}

std::int64_t Spool::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

fs::path Spool::path_of(std::int64_t number) const { return folder_ / (std::to_string(number) + kExtension); }

// Nothing for a file that was never begun, or has been removed.
std::optional<absl::Status> Spool::status_of(std::int64_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto file = files_.find(number);
  return file == files_.end() ? std::nullopt : std::optional(file->second.status);
}

// Needs the lock. A file's bytes are freed before it is deleted, but whatever takes their place is written
// after that.
bool Spool::charge(std::int64_t number, std::int64_t bytes) {
  const auto [place, fresh] = files_.try_emplace(number);
  File& file = place->second;
  if (!file.open) give_up(number, absl::DataLossError("it went on after its spool file had ended"));
  if (!file.status.ok()) return false;
  if (fresh) bytes += 2 * kSpoolFrameBytes;
  if (bytes > budget_ - bytes_) {
    give_up(number, absl::ResourceExhaustedError(budget_ == 0 ? "the spool is turned off"
                                                              : "it did not fit into the spool's budget of " +
                                                                    format_bytes(budget_)));
    return false;
  }
  file.bytes += bytes;
  bytes_ += bytes;
  return true;
}

// Needs the lock.
void Spool::give_up(std::int64_t number, const absl::Status& reason) {
  const auto file = files_.find(number);
  if (file == files_.end() || !file->second.status.ok()) return;
  file->second.status = reason;
  const std::int64_t freed = std::exchange(file->second.bytes, 0);
  bytes_ -= freed;
  if (freed > 0) thread_.post([this, number] { erase(number); });
}

void Spool::erase(std::int64_t number) {
  writers_.erase(number);
  unlink(path_of(number).c_str());
}

// Without a record, this ends the file.
void Spool::write(std::int64_t number, const std::string* record) {
  if (status_of(number) != absl::OkStatus()) return;
  absl::Status status = writers_.contains(number) ? absl::OkStatus() : make_folder(folder_);
  if (status.ok()) {
    auto& writer = writers_[number];
    if (!writer) writer = std::make_unique<SpoolWriter>(path_of(number), number);
    status = record != nullptr ? writer->append(*record) : writer->finish();
  }
  if (record == nullptr) writers_.erase(number);
  if (status.ok()) return;
  erase(number);
  const std::scoped_lock lock(mutex_);
  give_up(number, status);
}

}  // namespace tileyard
