// Entries of a file or an upload that name one place add up.
#pragma once

#include <cmath>
#include <complex>
#include <type_traits>

namespace tileyard {

inline constexpr const char* kEntriesOverflow = "entries at one place add up to more than the type holds";

// Returns whether the sum fits the type.
template <class T>
bool add_entry_to(T& sum, T entry) {
  if constexpr (std::is_same_v<T, bool>) {
    sum = sum || entry;
    return true;
  } else if constexpr (std::is_integral_v<T>) {
    return !__builtin_add_overflow(sum, entry, &sum);
  } else {
    const auto finite = [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); };
    const bool were_finite = finite(sum) && finite(entry);
    sum += entry;
    return finite(sum) || !were_finite;
  }
}

}  // namespace tileyard
