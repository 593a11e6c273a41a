#include "core/formats/text/line_reader.h"

#include <absl/strings/strip.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/byte_count.h"
#include "core/formats/matrix_path.h"

namespace tileyard {
namespace {

constexpr unsigned kReadBytes = 1U << 18;

}  // namespace

absl::StatusOr<LineReader> LineReader::open(const std::string& path) {
  absl::StatusOr<Descriptor> descriptor = open_input(path);
  if (!descriptor.ok()) return descriptor.status();
  gzFile file = gzdopen(descriptor->number(), "rb");
  if (file == nullptr) return absl::ResourceExhaustedError("there is no memory to read " + path + ".");
  descriptor->release();
  gzbuffer(file, kReadBytes / 4);
  return LineReader(path, file);
}

LineReader::LineReader(std::string path, gzFile_s* file) : path_(std::move(path)), file_(file, gzclose) {}

bool LineReader::next(std::string_view& line) {
  std::size_t end = buffer_.find('\n', start_);
  while (end == std::string::npos && !at_end_ && status_.ok()) {
    const std::size_t searched = buffer_.size() - start_;
    fill();
    end = buffer_.find('\n', searched);
  }
  if (!status_.ok() || start_ >= buffer_.size()) return false;
  end = std::min(end, buffer_.size());
  line = std::string_view(buffer_).substr(start_, end - start_);
  start_ = std::min(end + 1, buffer_.size());
  ++number_;
  // Files that were joined with `cat` have the byte order mark on later lines too.
  absl::ConsumePrefix(&line, "\uFEFF");
  return true;
}

void LineReader::rewind() {
  gzrewind(file_.get());
  buffer_.clear();
  start_ = 0;
  number_ = 0;
  after_carriage_return_ = false;
  at_end_ = false;
}

void LineReader::fill() {
  buffer_.erase(0, start_);
  start_ = 0;
  const std::size_t kept = buffer_.size();
  if (kept > kLongestLine) {
    status_ = error_at(number_ + 1, "the line is longer than ", format_bytes(kLongestLine),
                       ". Save a matrix this wide as .npy.");
    return;
  }
  buffer_.resize(kept + kReadBytes);
  const int count = gzread(file_.get(), &buffer_[kept], kReadBytes);
  const int system_error = errno;
  buffer_.resize(kept + std::max(count, 0));
  at_end_ = count <= 0;

  if (buffer_.find('\r', kept) != std::string::npos || after_carriage_return_) {
    std::size_t size = kept;
    for (const char c : std::string_view(buffer_).substr(kept)) {
      if (c != '\n' || !after_carriage_return_) buffer_[size++] = c == '\r' ? '\n' : c;
      after_carriage_return_ = c == '\r';
    }
    buffer_.resize(size);
  }

  const auto line_of = [&](std::size_t position) {
    return number_ + 1 + std::ranges::count(std::string_view(buffer_).substr(0, position), '\n');
  };
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) {
    status_ = bad_file("cannot read ", path_, ": ", std::generic_category().message(system_error), ".");
  } else if (code != Z_OK) {
    status_ = error_at(line_of(buffer_.size()), "the compressed data are ",
                       code == Z_BUF_ERROR ? "cut short" : "damaged", ". Copy or download the file again.");
  } else if (const std::size_t zero = buffer_.find('\0', kept); zero != std::string::npos) {
    status_ = error_at(line_of(zero),
                       "there are binary data where text should be. If the file is in UTF-16, save it as "
                       "UTF-8. Tileyard reads ",
                       kReadExtensions, " files.");
  }
}

}  // namespace tileyard
