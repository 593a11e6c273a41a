#pragma once

#include <cstddef>
#include <string>

namespace tileyard {

// Messages hold the elements of a block in a string.
inline std::byte* bytes_of(std::string& text) { return reinterpret_cast<std::byte*>(text.data()); }

}  // namespace tileyard
