#include "core/plan/parcels.h"

#include <array>
#include <bit>

namespace tileyard {
namespace {

struct Payload {
  ArrayId array;
  RemoteAddress where;
};
using PayloadBytes = std::array<char, Parcels::kPieceBytes>;

}  // namespace

void Parcels::send(Port& port, AgentId to, Notice::Kind kind, std::uint64_t mark, std::string_view bytes) {
  const auto pieces = static_cast<std::uint8_t>((bytes.size() + kPieceBytes - 1) / kPieceBytes);
  for (std::uint8_t piece = 0; piece < pieces; ++piece) {
    PayloadBytes part{};
    bytes.copy(part.data(), kPieceBytes, piece * kPieceBytes);
    const auto [array, where] = std::bit_cast<Payload>(part);
    port.send(to, {kind, piece, pieces, static_cast<std::uint32_t>(bytes.size()), mark, array, where});
  }
}

std::optional<std::string> Parcels::receive(AgentId from, const Notice& piece) {
  const auto parcel = incomplete_.try_emplace({from, piece.mark}).first;
  std::string& bytes = parcel->second.bytes;
  bytes.resize(piece.pieces * kPieceBytes);
  const auto part = std::bit_cast<PayloadBytes>(Payload{piece.array, piece.where});
  bytes.replace(piece.piece * kPieceBytes, kPieceBytes, part.data(), kPieceBytes);
  if (++parcel->second.pieces < piece.pieces) return std::nullopt;
  bytes.resize(piece.tile);
  return std::move(incomplete_.extract(parcel).mapped().bytes);
}

}  // namespace tileyard
