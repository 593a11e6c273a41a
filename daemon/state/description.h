// What the descriptions of jobs and arrays have in common: labels and times.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/map.h>
#include <google/protobuf/timestamp.pb.h>

#include <algorithm>
#include <chrono>

#include "daemon/state/failure.h"
#include "daemon/state/limits.h"

namespace tileyard {

using Labels = google::protobuf::Map<std::string, std::string>;

inline absl::Status check_labels(const Labels& labels) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : labels) bytes += key.size() + value.size();
  if (labels.size() <= kMaxLabels && bytes <= kMaxLabelBytes) return absl::OkStatus();
  return failure(v1::Error::LIMIT_EXCEEDED, labels.size(), " labels of ", bytes, " bytes pass the limit of ",
                 kMaxLabels, " labels and ", kMaxLabelBytes, " bytes");
}

inline bool has_labels(const Labels& labels, const Labels& wanted) {
  return std::all_of(wanted.begin(), wanted.end(), [&](const auto& label) {
    const auto found = labels.find(label.first);
    return found != labels.end() && found->second == label.second;
  });
}

inline google::protobuf::Timestamp wall_time() {
  const std::chrono::nanoseconds since = std::chrono::system_clock::now().time_since_epoch();
  google::protobuf::Timestamp time;
  time.set_seconds(since.count() / std::nano::den);
  time.set_nanos(static_cast<std::int32_t>(since.count() % std::nano::den));
  return time;
}

inline double seconds_of(const google::protobuf::Timestamp& time) {
  return static_cast<double>(time.seconds()) + time.nanos() * 1e-9;
}

// The clock that traces are aligned to.
inline std::int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tileyard
