// Memory that the fabric may touch.
#pragma once

#include <memory>
#include <span>

#include "core/plan/notice.h"

namespace tileyard {

struct Registration {
  std::span<std::byte> memory;
  RemoteAddress remote;          // of its first byte
  void* descriptor = nullptr;    // for transfers to and from it here
  std::shared_ptr<void> handle;  // ends the registration with its last copy

  RemoteAddress remote_address_of(const std::byte* data) const {
    return {remote.address + static_cast<std::uint64_t>(data - memory.data()), remote.key};
  }
};

}  // namespace tileyard
