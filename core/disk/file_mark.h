// What tells the contents of an input file from any others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <sstream>
#include <string>
#include <vector>

namespace tileyard {

// Once it has checksums, they and the size alone count, so a file that is put back from a copy is the same
// file. Until then the time stands in for them. As text, which the journal stores, it is the size, the
// seconds and the nanoseconds in decimal, and then the checksums in hexadecimal, with spaces between.
struct FileMark {
  static FileMark parse(const std::string& text) {
    FileMark mark;
    std::istringstream in(text);
    in >> mark.bytes >> mark.seconds >> mark.nanoseconds >> std::hex;
    for (std::uint32_t checksum = 0; in >> checksum;) mark.checksums.push_back(checksum);
    return mark;
  }
  std::string text() const {
    std::ostringstream out;
    out << bytes << ' ' << seconds << ' ' << nanoseconds << std::hex;
    for (const std::uint32_t checksum : checksums) out << ' ' << checksum;
    return out.str();
  }

  bool same_size_and_time(const FileMark& other) const {
    return bytes == other.bytes && seconds == other.seconds && nanoseconds == other.nanoseconds;
  }

  // Agents check a file by segments, whose length follows from its size alone. The last may be short.
  std::int64_t segment_bytes() const { return std::max(kLeastSegmentBytes, bytes / kMostSegments + 1); }
  std::int64_t segments() const { return std::max<std::int64_t>(bytes - 1, 0) / segment_bytes() + 1; }

  static constexpr std::int64_t kLeastSegmentBytes = std::int64_t{4} << 20;
  static constexpr std::int64_t kMostSegments = 1024;

  std::int64_t bytes = 0;
  std::int64_t seconds = 0;  // of the last change
  std::int64_t nanoseconds = 0;
  // The CRC-32 of each segment, without its initial and final inversions. So it is linear, and the checksums
  // of pieces that were read in any order, on any agents, add up to it.
  std::vector<std::uint32_t> checksums;
};

}  // namespace tileyard
