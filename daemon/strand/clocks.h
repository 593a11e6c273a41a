// The clocks of the machine. Alarms use that of the strand instead.
#pragma once

#include <google/protobuf/timestamp.pb.h>

#include <chrono>

namespace tileyard {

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
