// The records of covariance/, which the dense routines hand on to the routines there.
#pragma once

#include <tileyard/value.h>

namespace tileyard {

inline constexpr std::string_view kCompressedMatrix = "compressed";
inline constexpr std::string_view kCompressedFactor = "compressed_cholesky";

inline bool is_compressed(const Value& a) {
  return a.is_record() && (a.record().kind() == kCompressedMatrix || a.record().kind() == kCompressedFactor);
}

}  // namespace tileyard
