// Sorts keys that lie in one narrow range of a larger set, where they are usually spread evenly.
#pragma once

#include "kernels/tile/arrays/sort_keys.h"

namespace tileyard {

// As sort_keys, for any keys, and faster for such ones. It may take as much heap again as the keys have.
void sort_bucket_keys(std::span<std::uint32_t> keys);
void sort_bucket_keys(std::span<std::uint64_t> keys);
void sort_bucket_keys(std::span<RankedKey> keys);

}  // namespace tileyard
