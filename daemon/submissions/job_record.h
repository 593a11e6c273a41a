#pragma once

#include "daemon/durability/journal_writer.h"

namespace tileyard {

// The journal's row that says how far an unfinished job has come. Owned by the strand.
class JobRecord {
 public:
  JobRecord(JournalWriter& journal, std::int64_t job, stored::Progress progress)
      : progress_(std::move(progress)),
        row_(journal, "progress", job, [this](stored::Row& row) { *row.mutable_progress() = progress_; }) {
    progress_.set_job(job);
  }

  const stored::Progress& get() const { return progress_; }
  // The row is written again, with the changes that are made before this action of the strand ends.
  stored::Progress& edit() {
    touch();
    return progress_;
  }
  // Adds the file if it is new. A change to its mark waits for the next `edit` or `touch`.
  std::string& file_mark(const std::string& path) { return (*progress_.mutable_files())[path]; }
  void touch() { row_.touch(); }

 private:
  stored::Progress progress_;
  JournalWriter::Row row_;
};

}  // namespace tileyard
