// Integers and floats as unsigned keys in NumPy's order, in which NaN comes last. One sort then serves all.
#pragma once

#include <tileyard/types.h>

#include <span>

namespace tileyard {

// An element's key above its index. No two are equal, and sorting them is a stable sort of the elements.
using RankedKey = unsigned __int128;

// The keys of as many `elements`, the first of which has the index `first`. A plain key has the size of
// `type`.
void to_keys(ElementType type, const void* elements, Index first, std::span<std::uint32_t> keys);
void to_keys(ElementType type, const void* elements, Index first, std::span<std::uint64_t> keys);
void to_keys(ElementType type, const void* elements, Index first, std::span<RankedKey> keys);

// Gives back the elements bit for bit, or from ranked keys their int64 indices. `out` must be other memory.
void from_keys(ElementType type, std::span<const std::uint32_t> keys, void* out);
void from_keys(ElementType type, std::span<const std::uint64_t> keys, void* out);
void from_keys(ElementType type, std::span<const RankedKey> keys, void* out);

void sort_keys(std::span<std::uint32_t> keys);
void sort_keys(std::span<std::uint64_t> keys);
void sort_keys(std::span<RankedKey> keys);

// Calls `f.template operator()<Key>()` with the key that sorts elements of this type, or gives their order.
template <class F>
void with_key_type(ElementType type, bool ranked, const F& f) {
  if (ranked)
    f.template operator()<RankedKey>();
  else if (size_of(type) == 4)
    f.template operator()<std::uint32_t>();
  else
    f.template operator()<std::uint64_t>();
}

}  // namespace tileyard
