#include "kernels/tile/arrays/sort_keys.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tileyard {
namespace {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
constexpr Bits<T> kSign = Bits<T>{1} << (8 * sizeof(T) - 1);
// Flipping the bits of negative floats puts their NaNs first. Subtracting how many those are wraps them
// round.
template <class T>
constexpr Bits<T> kNegativeNans = (Bits<T>{1} << (std::numeric_limits<T>::digits - 1)) - 1;

// All ones if the top bit is set.
template <class Key>
Key top_bit_mask(Key bits) {
  return Key{0} - (bits >> (8 * sizeof(Key) - 1));
}

template <class T>
Bits<T> key_of(T x) {
  const auto bits = std::bit_cast<Bits<T>>(x);
  if constexpr (std::is_integral_v<T>)
    return bits ^ kSign<T>;
  else
    return (bits ^ (top_bit_mask(bits) | kSign<T>)) - kNegativeNans<T>;
}

template <class T>
T element_of(Bits<T> key) {
  if constexpr (std::is_integral_v<T>) {
    return std::bit_cast<T>(key ^ kSign<T>);
  } else {
    key += kNegativeNans<T>;
    return std::bit_cast<T>(key ^ (~top_bit_mask(key) | kSign<T>));
  }
}

template <class T>
void encode(const void* elements, std::span<Bits<T>> keys) {
  std::transform(static_cast<const T*>(elements), static_cast<const T*>(elements) + keys.size(), keys.begin(),
                 [](T x) { return key_of(x); });
}

template <class T>
void decode(std::span<const Bits<T>> keys, void* out) {
  std::ranges::transform(keys, static_cast<T*>(out), [](Bits<T> key) { return element_of<T>(key); });
}

// Both zeros are one key, and so are all NaNs.
template <class T>
void rank(const void* elements, Index first, std::span<RankedKey> keys) {
  for (Index k = 0; k < std::ssize(keys); ++k) {
    T x = static_cast<const T*>(elements)[k];
    if constexpr (!std::is_integral_v<T>) x = std::isnan(x) ? std::numeric_limits<T>::quiet_NaN() : x + T{0};
    keys[k] = RankedKey{key_of(x)} << 64 | static_cast<std::uint64_t>(first + k);
  }
}

}  // namespace

void to_keys(ElementType type, const void* elements, Index /*first*/, std::span<std::uint32_t> keys) {
  (is_integer(type) ? encode<std::int32_t> : encode<float>)(elements, keys);
}

void to_keys(ElementType type, const void* elements, Index /*first*/, std::span<std::uint64_t> keys) {
  (is_integer(type) ? encode<std::int64_t> : encode<double>)(elements, keys);
}

void to_keys(ElementType type, const void* elements, Index first, std::span<RankedKey> keys) {
  if (size_of(type) == 4) return (is_integer(type) ? rank<std::int32_t> : rank<float>)(elements, first, keys);
  (is_integer(type) ? rank<std::int64_t> : rank<double>)(elements, first, keys);
}

void from_keys(ElementType type, std::span<const std::uint32_t> keys, void* out) {
  (is_integer(type) ? decode<std::int32_t> : decode<float>)(keys, out);
}

void from_keys(ElementType type, std::span<const std::uint64_t> keys, void* out) {
  (is_integer(type) ? decode<std::int64_t> : decode<double>)(keys, out);
}

void from_keys(ElementType /*type*/, std::span<const RankedKey> keys, void* out) {
  std::ranges::transform(keys, static_cast<Index*>(out),
                         [](RankedKey key) { return static_cast<Index>(key); });
}

void sort_keys(std::span<std::uint32_t> keys) { hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_keys(std::span<std::uint64_t> keys) { hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending()); }

void sort_keys(std::span<RankedKey> keys) {
  hwy::VQSort(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

}  // namespace tileyard
