#pragma once

#include <google/protobuf/duration.pb.h>

#include "daemon/strand/strand.h"

namespace tileyard {

inline Seconds seconds_from(const google::protobuf::Duration& duration) {
  return Seconds(static_cast<double>(duration.seconds())) + std::chrono::nanoseconds(duration.nanos());
}

inline google::protobuf::Duration to_message(Seconds time) {
  const auto nanoseconds = std::chrono::round<std::chrono::nanoseconds>(time).count();
  google::protobuf::Duration duration;
  duration.set_seconds(nanoseconds / std::nano::den);
  duration.set_nanos(static_cast<std::int32_t>(nanoseconds % std::nano::den));
  return duration;
}

}  // namespace tileyard
