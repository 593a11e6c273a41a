// A few hundred bytes from one planner to another, cut into notices.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "core/plan/port.h"

namespace tileyard {

// One thread at a time. It holds the parcels that have come in part.
class Parcels {
 public:
  static constexpr std::size_t kPieceBytes = sizeof(ArrayId) + sizeof(RemoteAddress);
  static constexpr std::size_t kMostBytes = 255 * kPieceBytes;

  // `mark` tells it from the sender's other parcels of that kind. It is not empty.
  static void send(Port& port, AgentId to, Notice::Kind kind, std::uint64_t mark, std::string_view bytes);
  // The parcel, if this was the last of its pieces to come.
  std::optional<std::string> receive(AgentId from, const Notice& piece);

 private:
  struct Incomplete {
    std::string bytes;
    int pieces = 0;
  };

  absl::flat_hash_map<std::pair<AgentId, std::uint64_t>, Incomplete> incomplete_;
};

}  // namespace tileyard
