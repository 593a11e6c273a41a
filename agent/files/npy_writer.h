// Writes an array into a .npy file from all agents.
#pragma once

#include "agent/fabric/peer_questions.h"
#include "agent/files/open_file.h"
#include "core/layout/rectangle.h"

namespace tileyard {

// A tile is a short run in each of many lines of the file, and a shared file system is slow with such writes,
// whose locks the nodes take from each other. So each agent has one range of the file. It gathers that from
// the tiles' owners, and writes it in large aligned pieces.
//
// All agents make one before any writes, and keep it, and the tiles unchanged, until all have written.
class NpyWriter {
 public:
  struct Place {
    PeerQuestions& questions;
    std::uint64_t topic;  // the same on every agent
    AgentId self;
    std::int32_t agents;
  };

  // `tiles` go column by column, and only this agent's are looked at. The file is in Fortran order, or in C
  // order if the array has more than two dimensions.
  NpyWriter(const Place& place, const Layout& layout, std::vector<std::byte*> tiles, Index data_offset);

  bool has_share() const { return first_piece_ < end_piece_; }
  // Blocks. Returns false if `stop` or a peer has given up. Throws Error.
  bool write_share(const OpenFile& file, const std::function<bool()>& stop) const;

 private:
  // Of the whole matrix, whatever is stored: elements [begin, end) in the order of the file.
  void gather(PeerQuestions::Asker& asker, Index begin, Index end, std::byte* into) const;
  // Who holds what the matrix has in tile (i, j).
  AgentId source_of(Index i, Index j) const;
  // `area` lies within one tile.
  void fill(const Rectangle& area, const AnswerPlace& place) const;

  const Place place_;
  const Layout layout_;
  const std::vector<std::byte*> tiles_;
  const bool by_column_;
  const Index data_offset_;
  const Index file_bytes_;
  Index first_piece_;
  Index end_piece_;
  std::shared_ptr<void> service_;
};

}  // namespace tileyard
