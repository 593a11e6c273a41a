// What the members of a step send each other.
#pragma once

#include <tileyard/team/abi.h>

#include <cstring>
#include <memory>
#include <optional>
#include <span>

namespace tileyard {

struct PacketHead {
  enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size): leaves no padding on the wire
    greeting,                        // the sender has begun the step
    letters,                         // see Channels; `number` counts a pair's packets
    requests,                        // see Request; `number` is the sender's batch
    answers,                         // the bytes that the requests of batch `number` asked for
    wake,                            // only ends the receiver's sleep
    halted,                          // the sender has stopped, and its transfers have ended
  };

  std::uint64_t run = 0;
  std::uint64_t step = 0;
  Kind kind = Kind::wake;
  std::uint32_t unused = 0;
  std::uint64_t number = 0;
};

struct Packet {
  int from;
  PacketHead head;
  std::shared_ptr<std::byte> data;  // aligned to 16
  std::size_t size;

  std::span<const std::byte> bytes() const { return {data.get(), size}; }
};

// One small put, get or atomic operation, which the target's agent serves as it arrives. A put is followed by
// its bytes, and an atomic operation by its ty_atomic.
struct Request {
  enum class Kind : std::uint32_t { put, get, update, fetch };  // NOLINT(performance-enum-size): on the wire
  Kind kind;
  std::uint32_t bytes;
  std::uint64_t offset;  // in the target's segment
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// Takes a value off the front of `bytes`, if they are enough.
template <class T>
std::optional<T> take_from(std::span<const std::byte>& bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes = bytes.subspan(sizeof value);
  return value;
}

}  // namespace tileyard
