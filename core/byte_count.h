// Sizes as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tileyard {

// Such as "512 B" or "1.5 GiB". A double, because a file may claim more than 64 bits hold.
std::string format_bytes(double bytes);

// Reads "4096", "512M", "8G", "1.5GiB" and the like, in powers of 1024.
std::optional<std::int64_t> parse_bytes(std::string_view text);

}  // namespace tileyard
