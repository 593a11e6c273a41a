// The limits that docs/api.md states.
#pragma once

#include <cstddef>

namespace tileyard {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

inline constexpr std::size_t kMaxUnfinishedJobs = 10'000;
inline constexpr std::size_t kMaxUnfinishedJobBytes = 256 * kMebibyte;  // of their workflows
inline constexpr std::size_t kMaxRetainedJobs = 10'000;
inline constexpr std::size_t kMaxRetainedJobBytes = 128 * kMebibyte;
inline constexpr std::size_t kMaxTraceBytes = 128 * kMebibyte;  // of one job, and of all finished ones
inline constexpr std::size_t kMaxReplyBytes = 2 * kMebibyte;
inline constexpr int kMaxPriority = 10;

inline constexpr std::size_t kMaxArrays = 100'000;
inline constexpr std::size_t kMaxLeases = 10'000;
inline constexpr std::size_t kMaxNameBytes = 200;  // also of a request id
inline constexpr std::size_t kMaxNamesShown = 20;  // in a warning, or of the arrays at risk
inline constexpr std::size_t kMaxLabels = 64;
inline constexpr std::size_t kMaxLabelBytes = 8192;  // all keys and values of one job or array

// Of the succeeded jobs that a rebuild would repeat. More call for a checkpoint.
inline constexpr std::size_t kManyJobsToRepeat = 5'000;
inline constexpr std::size_t kManyBytesToRepeat = 64 * kMebibyte;

inline constexpr std::size_t kMaxTransfers = 256;
inline constexpr std::size_t kBlockBytes = kMebibyte;
inline constexpr std::size_t kBlocksInFlight = 4;  // of one transfer

}  // namespace tileyard
