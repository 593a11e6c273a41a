// The rows of a journal: as they are written, and as they are read back.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/journal/records.pb.h"

namespace tileyard {

// All that a journal holds, by key.
using JournalContents = std::map<std::string, stored::Row>;

// Changes that reach the disk together or not at all.
class Changes {
 public:
  using Rows = std::map<std::string, std::optional<std::string>>;  // nothing erases

  // Replaces the row with this key, if there is one.
  void put(std::string key, const stored::Row& row) { rows_[std::move(key)] = row.SerializeAsString(); }
  void erase(std::string key) { rows_[std::move(key)].reset(); }

  // Adds changes that were made after these.
  void append(Changes later) {
    rows_.merge(later.rows_);
    for (auto& [key, bytes] : later.rows_) rows_[key] = std::move(bytes);
  }

  bool empty() const { return rows_.empty(); }
  const Rows& rows() const { return rows_; }

 private:
  Rows rows_;
};

}  // namespace tileyard
