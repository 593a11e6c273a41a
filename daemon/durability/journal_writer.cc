#include "daemon/durability/journal_writer.h"

#include "daemon/calls/failure.h"
#include "daemon/journal/journal.h"

namespace tileyard {
namespace {

absl::Status as_disk_failure(const absl::Status& status) {
  return status.ok() ? status : failure(v1::Error::DISK_FAILED, status.message());
}

}  // namespace

JournalWriter::Row::Row(JournalWriter& writer, std::string_view kind, const absl::AlphaNum& id, Fill fill)
    : writer_(writer),
      key_(absl::StrCat(kind, "/", id)),
      fill_(std::move(fill)),
      stored_(writer.unclaimed_.erase(key_) > 0) {
  if (stored_) return;
  stored_ = writer_.dirty_.contains(key_);  // an earlier one has yet to be erased
  touch();
}

JournalWriter::Row::~Row() {
  writer_.dirty_.erase(key_);
  if (stored_) writer_.note(key_, nullptr);
}

JournalWriter::JournalWriter(Strand& strand, Journal* journal, const JournalContents& contents)
    : journal_(journal), flusher_(strand, [this] { flush(); }), relay_(strand) {
  for (const auto& [key, row] : contents) unclaimed_.insert(key);
}

void JournalWriter::erase_unclaimed() {
  for (const std::string& key : std::exchange(unclaimed_, {})) note(key, nullptr);
}

absl::Status JournalWriter::health() const {
  return enabled() ? as_disk_failure(journal_->health()) : absl::OkStatus();
}

void JournalWriter::note(const std::string& key, Row* row) {
  if (!enabled() || sealed_) return;
  dirty_[key] = row;
  flusher_();
}

void JournalWriter::flush() {
  const bool sync = std::exchange(sync_wanted_, false);
  if (dirty_.empty() && !sync && awaiting_write_.empty()) return;
  if (!enabled()) {
    written_ = ++sent_;
    return release(awaiting_sync_, written_, absl::OkStatus());
  }
  Changes changes;
  for (const auto& [key, row] : std::exchange(dirty_, {})) {
    if (row == nullptr) {
      changes.erase(key);
      continue;
    }
    stored::Row message;
    row->fill_(message);
    row->stored_ = true;
    changes.put(key, message);
  }
  const std::uint64_t write = ++sent_;
  const bool awaited = !awaiting_write_.empty() && awaiting_write_.rbegin()->first.first >= write;
  Done synced;
  if (sync)
    synced = relay_([this, write](const absl::Status& status) { release(awaiting_sync_, write, status); });
  journal_->write(std::move(changes), relay_([this, write](const absl::Status& status) {
                    written_ = std::max(written_, write);
                    release(awaiting_write_, write, status);
                  }),
                  std::move(synced), sync || awaited);
}

Handle JournalWriter::when_written(Done done) {
  if (dirty_.empty() && enabled()) journal_->hurry();
  return wait(awaiting_write_, dirty_.empty() ? sent_ : sent_ + 1, std::move(done));
}

Handle JournalWriter::when_synced(Done done) {
  if (sealed_) return {};
  sync_wanted_ = true;
  flusher_();
  return wait(awaiting_sync_, sent_ + 1, std::move(done));
}

Handle JournalWriter::wait(Waiters& waiters, std::uint64_t write, Done done) {
  const std::pair key(write, ++waits_made_);
  waiters.emplace(key, std::move(done));
  return Handle([&waiters, key] { waiters.erase(key); });
}

void JournalWriter::release(Waiters& waiters, std::uint64_t write, const absl::Status& status) {
  while (!waiters.empty() && waiters.begin()->first.first <= write) {
    waiters.extract(waiters.begin()).mapped()(as_disk_failure(status));
  }
}

void JournalWriter::seal() {
  if (std::exchange(sealed_, true) || !enabled()) return;
  sync_wanted_ = true;
  flush();
}

}  // namespace tileyard
