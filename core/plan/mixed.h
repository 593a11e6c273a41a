#pragma once

#include <bit>
#include <cstdint>

namespace tileyard {

// One step of a rolling hash.
constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15U;
}

}  // namespace tileyard
