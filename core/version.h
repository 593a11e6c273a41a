// The versions that programs print, and that a daemon and its agents compare.
#pragma once

namespace tileyard {

inline constexpr const char* kVersion = "0.2.0";
// Of proto/tileyard/internal and the fabric's messages.
inline constexpr int kProtocolVersion = 4;

}  // namespace tileyard
