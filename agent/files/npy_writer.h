// Writes an array into a .npy file from all agents.
#pragma once

#include "agent/fabric/peer_questions.h"
#include "agent/files/open_file.h"
#include "core/layout/rectangle.h"
#include "core/store/tile_set.h"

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

  // The file is in Fortran order, or in C order if the array has more than two dimensions. If the array is
  // `paged`, the tiles of one line may not fit in memory. A piece is then made of whole tiles, so that each
  // is read once.
  NpyWriter(const Place& place, std::shared_ptr<TileSet> tiles, Index data_offset, bool paged);

  bool has_share() const { return first_piece_ < end_piece_; }
  // Blocks. Returns false if `stop` or a peer has given up. Throws Error.
  bool write_share(const OpenFile& file, const std::function<bool()>& stop) const;

 private:
  // Of the whole matrix, whatever is stored: elements [begin, end) in the order of the file.
  void gather(PeerQuestions::Asker& asker, Index begin, Index end, std::byte* into) const;
  // `block` goes to `into`, with its lines `stride` elements apart.
  void gather(PeerQuestions::Asker& asker, const Rectangle& block, Index stride, std::byte* into) const;
  void write_block(PeerQuestions::Asker& asker, Index piece, std::byte* buffer, const OpenFile& file) const;
  // Who holds what the matrix has in tile (i, j).
  AgentId source_of(Index i, Index j) const;
  // `area` lies within one tile.
  void fill(const Rectangle& area, const AnswerPlace& place) const;

  const Place place_;
  const Layout layout_;
  const std::shared_ptr<TileSet> tiles_;
  const bool by_column_;
  const Index data_offset_;
  const Index file_bytes_;
  const Index line_length_, lines_;
  Index block_run_ = 0, block_lines_ = 0;  // of a piece, if it is made of whole tiles
  Index first_piece_;
  Index end_piece_;
  std::shared_ptr<void> service_;
};

}  // namespace tileyard
