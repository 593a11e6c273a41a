// What a client sent for one upload or one streamed job, kept on disk so that it can be sent to agents again.
#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "daemon/durability/cluster_files.h"
#include "daemon/strand/relay.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// The file lasts as long as this does. Owned by the strand.
class SpoolFile {
 public:
  // It has `records` already, if an earlier daemon wrote it.
  SpoolFile(ClusterFiles& cluster_files, std::int64_t number, std::int64_t records = 0);
  ~SpoolFile();

  stored::Spooled describe() const;
  std::int64_t records() const { return records_; }
  // Why the file is of no use, as far as is known yet.
  const absl::Status& status() const { return status_; }

  // `wake` follows when there is room again.
  bool has_room(const Wake& wake);
  void append(const google::protobuf::MessageLite& record);
  // Ends the file. `wake` follows when it is `written`: it would outlive the daemon, or `status` says why
  // not.
  void close(const Wake& wake);
  bool written() const { return written_; }

 private:
  friend class SpoolReader;

  ClusterFiles& cluster_files_;
  Spool* spool_;  // null if nothing is kept
  std::int64_t number_;
  std::int64_t records_;
  absl::Status status_;
  bool awaiting_room_ = false;
  bool written_ = false;
  Relay relay_;
};

// Reads the records that a file has now, one ahead of its user. Owned by the strand.
class SpoolReader {
 public:
  // It begins at the record `first`. `wake` follows each arrival.
  SpoolReader(const SpoolFile& file, std::int64_t first, Wake wake);

  // Whether the next record had arrived, and is now in `record`. Do not read past the last.
  absl::StatusOr<bool> take(google::protobuf::MessageLite& record);

 private:
  void ask();

  Spool* spool_;
  std::int64_t number_;
  std::int64_t to_skip_;
  std::int64_t left_;
  std::int64_t position_ = 0;
  Wake wake_;
  absl::Status status_;
  std::optional<std::string> arrived_;
  Relay relay_;
};

}  // namespace tileyard
