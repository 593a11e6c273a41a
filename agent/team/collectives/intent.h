// What all members must agree on in one collective. Every packet carries it.
#pragma once

#include <cstdint>
#include <string>

namespace tileyard::collectives {

// A kind beside the ABI's.
constexpr std::int32_t kSplit = 100;

struct Intent {
  static constexpr std::uint8_t kEntryAll = 1, kExitAll = 2, kInPlace = 4;

  std::uint8_t kind = 0;
  std::uint8_t flags = 0;
  std::uint16_t tag = 0;
  std::uint32_t element_bytes = 0;
  std::int32_t root = -1;
  std::uint32_t position = 0;  // among the team's collectives, from 0; it wraps
  std::int64_t count = -1;     // of one block, if all are equal
  std::uint64_t digest = 0;    // of a list that all members give

  bool operator==(const Intent&) const = default;
};

constexpr std::uint64_t mix(std::uint64_t digest, std::uint64_t value) {
  digest = (digest ^ value) * 0x9e3779b97f4a7c15 + 1;
  return digest ^ digest >> 29;
}

std::uint64_t mix(std::uint64_t digest, const Intent& intent);

const char* name_of_kind(int kind);
// As in "broadcast of 3 8-byte elements with root 0".
std::string describe(const Intent& intent);

// "member 0 calls broadcast ..., but member 2 calls barrier", for two intents that differ.
std::string disagreement(int member, const Intent& intent, int other, const Intent& others);

}  // namespace tileyard::collectives
