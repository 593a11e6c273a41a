// The labels of jobs and arrays.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/map.h>

#include <algorithm>

#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"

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

}  // namespace tileyard
