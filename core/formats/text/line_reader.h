// The lines of a text file, which may be compressed with gzip.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/formats/input_file.h"

struct gzFile_s;

namespace tileyard {

// Owned by one thread. Lines may end in LF, CRLF or CR, and a UTF-8 byte order mark is dropped.
class LineReader {
 public:
  // A row of a million numbers fits.
  static constexpr std::size_t kLongestLine = std::size_t{32} << 20;

  static absl::StatusOr<LineReader> open(const std::string& path);

  // `line` is valid until the next call. False at the end of the file and after an error: see status().
  bool next(std::string_view& line);
  const absl::Status& status() const { return status_; }
  // Starts again from the first line.
  void rewind();

  const std::string& path() const { return path_; }
  // Of the line last returned, from 1.
  Index number() const { return number_; }

  // "PATH, line N: ...".
  template <class... Parts>
  absl::Status error_at(Index line, const Parts&... parts) const {
    return bad_file(path_, ", line ", line, ": ", parts...);
  }
  template <class... Parts>
  absl::Status error(const Parts&... parts) const {
    return error_at(number_, parts...);
  }

 private:
  LineReader(std::string path, gzFile_s* file);
  void fill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  // From `start_` on, it is what has been read and not yet returned, with every line end made LF.
  std::string buffer_;
  std::size_t start_ = 0;
  Index number_ = 0;
  bool after_carriage_return_ = false;
  bool at_end_ = false;
  absl::Status status_;
};

}  // namespace tileyard
