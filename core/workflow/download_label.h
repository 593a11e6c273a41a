#pragma once

namespace tileyard {

// A label of an output with `keep`: the client will write it to a file, so it must be one array.
inline constexpr const char* kDownloadLabel = "tileyard-download";

}  // namespace tileyard
