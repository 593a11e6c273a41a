#include "daemon/journal/journal.h"

#include "core/disk/journal_name.h"
#include "daemon/journal/journal_file.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestDelay{1};
// After a commit, the next waits this long unless it is urgent. A short job's start and end then share one.
constexpr std::chrono::milliseconds kLinger{3};

void report(const std::vector<Journal::Done>& callbacks, const absl::Status& status) {
  for (const Journal::Done& done : callbacks) done(status);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> Journal::open(const std::filesystem::path& directory,
                                                       JournalContents& contents) {
  auto file = JournalFile::open(directory / kJournalFile, contents);
  if (!file.ok()) return file.status();
  return std::unique_ptr<Journal>(new Journal(*std::move(file)));
}

bool Journal::exists(const std::filesystem::path& directory) {
  std::error_code ignored;
  return std::filesystem::exists(directory / kJournalFile, ignored);
}

absl::Status Journal::discard(const std::filesystem::path& directory) {
  return JournalFile::discard(directory / kJournalFile);
}

Journal::Journal(std::unique_ptr<JournalFile> file) : file_(std::move(file)), thread_([this] { run(); }) {}

Journal::~Journal() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Journal::write(Changes changes, Done written, Done synced, bool urgent) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.changes.append(std::move(changes));
    if (written) waiting_.written.push_back(std::move(written));
    if (synced) waiting_.synced.push_back(std::move(synced));
    waiting_.urgent = waiting_.urgent || urgent;
    if (!urgent && !asleep_) return;
  }
  changed_.notify_one();
}

absl::Status Journal::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

void Journal::run() {
  constexpr Clock::time_point kNever = Clock::time_point::max();
  Changes unwritten;
  // When what is unwritten or unsynced can wait no longer. An earlier process may have left some unsynced.
  Clock::time_point due = Clock::now() + kLongestDelay;
  const auto has_work = [&] {
    return !waiting_.changes.empty() || !waiting_.written.empty() || !waiting_.synced.empty();
  };
  const auto note = [&](const absl::Status& status) {
    const std::scoped_lock lock(mutex_);
    health_ = status;
  };
  for (bool last = false; !last;) {
    Batch batch;
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kLinger, [&] { return closing_ || waiting_.urgent; });
      asleep_ = true;
      const auto woken = [&] { return closing_ || has_work(); };
      if (due == kNever) {
        changed_.wait(lock, woken);
      } else {
        changed_.wait_until(lock, due, woken);
      }
      asleep_ = false;
      last = closing_ && !has_work();
      batch = std::exchange(waiting_, {});
    }
    unwritten.append(std::move(batch.changes));
    absl::Status status;
    if (!unwritten.empty()) {
      due = std::min(due, Clock::now() + kLongestDelay);
      note(status = file_->commit(unwritten));
      if (status.ok()) unwritten = {};
    }
    report(batch.written, status);

    if (due != kNever && (last || !batch.synced.empty() || Clock::now() >= due)) {
      status.Update(file_->sync());
      note(status);
      due = status.ok() ? kNever : Clock::now() + kLongestDelay;
    }
    report(batch.synced, status);
  }
}

}  // namespace tileyard
