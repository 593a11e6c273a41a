#include "kernels/tile/arrays/sort_bucket.h"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <vector>

#include "kernels/tile/numbers/vectorised.h"

namespace tileyard {
namespace {

// Fewer do not repay the counters, and more would mostly agree in their two leading digits.
constexpr std::size_t kFewestKeys = 4096;
constexpr std::size_t kMostKeys = std::size_t{1} << 20;
constexpr int kDigitBits = 11;
constexpr std::size_t kDigits = std::size_t{1} << kDigitBits;
constexpr std::size_t kShortRun = 16;

template <class Key>
[[gnu::always_inline]] inline std::pair<Key, Key> extremes(std::span<const Key> keys) {
  Key least = keys[0], greatest = keys[0];
  for (const Key key : keys) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  return {least, greatest};
}

template <class Key>
void sort_by_counting(std::span<Key> keys, Key least, std::size_t values) {
  std::vector<std::uint32_t> counts(values);
  for (const Key key : keys) ++counts[static_cast<std::size_t>(key - least)];
  Key* next = keys.data();
  for (const std::uint32_t count : counts) next = std::fill_n(next, count, least++);
}

template <class Key>
void sort_by_insertion(std::span<Key> keys) {
  for (std::size_t next = 1; next < keys.size(); ++next) {
    for (std::size_t k = next; k > 0 && keys[k] < keys[k - 1]; --k) std::swap(keys[k], keys[k - 1]);
  }
}

// Two passes of a radix sort on the leading digits of key - least, and then the runs that agree in both.
template <class Key>
void sort_by_leading_digits(std::span<Key> keys, Key least, Key range) {
  int shift = 0;
  while (range >> shift >= kDigits * kDigits) ++shift;
  const auto lead = [=](Key key) { return static_cast<std::size_t>((key - least) >> shift); };
  std::array<std::uint32_t, kDigits> low{}, high{};
  for (const Key key : keys) {
    ++low[lead(key) % kDigits];
    ++high[lead(key) / kDigits];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), 0U);
  std::exclusive_scan(high.begin(), high.end(), high.begin(), 0U);
  const auto between = std::make_unique_for_overwrite<Key[]>(keys.size());
  for (const Key key : keys) between[low[lead(key) % kDigits]++] = key;
  for (const Key key : std::span(between.get(), keys.size())) keys[high[lead(key) / kDigits]++] = key;

  for (auto end = keys.begin(); (end = std::is_sorted_until(end, keys.end())) != keys.end();) {
    const std::size_t shared = lead(*end);
    auto begin = end;
    while (begin != keys.begin() && lead(begin[-1]) == shared) --begin;
    while (end != keys.end() && lead(*end) == shared) ++end;
    const std::span<Key> run(begin, end);
    run.size() <= kShortRun ? sort_by_insertion(run) : sort_keys(run);
  }
}

template <class Key>
[[gnu::always_inline]] inline void sort_narrow(std::span<Key> keys) {
  if (keys.size() < kFewestKeys || keys.size() > kMostKeys) return sort_keys(keys);
  const auto [least, greatest] = extremes<Key>(keys);
  const Key range = greatest - least;
  if (range < keys.size() / 4) return sort_by_counting(keys, least, static_cast<std::size_t>(range) + 1);
  // The vectorised quicksort is as fast on keys that fill a vector eight at a time.
  sizeof(Key) == 4 ? sort_keys(keys) : sort_by_leading_digits(keys, least, range);
}

}  // namespace

TILEYARD_VECTORISED void sort_bucket_keys(std::span<std::uint32_t> keys) { sort_narrow(keys); }
TILEYARD_VECTORISED void sort_bucket_keys(std::span<std::uint64_t> keys) { sort_narrow(keys); }
void sort_bucket_keys(std::span<RankedKey> keys) { sort_narrow(keys); }

}  // namespace tileyard
