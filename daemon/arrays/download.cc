#include "daemon/arrays/download.h"

#include "daemon/arrays/block_bytes.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"

namespace tileyard {

// One block on its way. The replies that are due own it, and so keep the tiles alive until they are read.
struct Download::Assembly {
  std::shared_ptr<const Contents> contents;
  ElementType type;
  bool column_major;
  Rectangle area;
  Wake wake;
  std::string data;    // of `area`; zero where no tile is stored
  std::string mirror;  // of the transposed area, if the array is symmetric
  int replies_due = 0;
  absl::Status status;

  Strides strides(const Rectangle& r) const { return Strides::packed(r.rows, r.cols, column_major); }

  absl::Status place(const std::vector<Rectangle>& pieces, bool in_mirror, internal::DataReply& reply) {
    if (reply.has_error()) return as_status(reply.error());
    const Index size = size_of(type);
    Index expected = 0;
    for (const Rectangle& piece : pieces) expected += piece.size() * size;
    if (std::ssize(reply.data()) != expected) {
      return failure(v1::Error::FAILED, "an agent returned ", reply.data().size(), " bytes in place of ",
                     expected);
    }
    const Rectangle whole = in_mirror ? transposed(area) : area;
    std::string& target = in_mirror ? mirror : data;
    if (pieces.front() == whole) {
      target = std::move(*reply.mutable_data());
      return absl::OkStatus();
    }
    target.resize(whole.size() * size);
    const std::byte* from = bytes_of(*reply.mutable_data());
    for (const Rectangle& piece : pieces) {
      const Index offset = strides(whole).offset(piece.row - whole.row, piece.col - whole.col);
      copy_elements(type, piece.rows, piece.cols, from, strides(piece), bytes_of(target) + offset * size,
                    strides(whole));
      from += piece.size() * size;
    }
    return absl::OkStatus();
  }

  void complete(const Layout& layout) {
    const Index size = size_of(type);
    data.resize(area.size() * size);
    const Structure structure = layout.structure();
    if (structure == Structure::full) return;
    const Strides own = strides(area);
    const Strides other = strides(transposed(area));
    for_each_piece(layout, area, [&](Index i, Index j, const Rectangle& piece) {
      if (i != j && (structure != Structure::symmetric || i > j)) return;
      const Index row = piece.row - area.row;
      const Index col = piece.col - area.col;
      const std::byte* from = mirror.empty() ? nullptr : bytes_of(mirror) + other.offset(col, row) * size;
      complete_structure(type, structure, piece, bytes_of(data) + own.offset(row, col) * size, own, from,
                         other);
    });
  }
};

Download::Download(AgentLinks& links, std::shared_ptr<const Contents> contents, std::uint64_t storage,
                   const Layout& layout, const BlockOrder& blocks, Wake wake)
    : links_(links),
      contents_(std::move(contents)),
      storage_(storage),
      layout_(layout),
      unasked_(blocks),
      wake_(std::move(wake)) {
  ask_ahead();
}

BlockOrder Download::blocks_of(const Layout& layout, const Rectangle& area, bool column_major, Index strip) {
  return {area, column_major, static_cast<Index>(kBlockBytes) / size_of(layout.type()), strip};
}

std::optional<absl::StatusOr<v1::Block>> Download::take() {
  if (assemblies_.front()->replies_due > 0) return std::nullopt;
  const auto assembly = std::move(assemblies_.front());
  assemblies_.pop_front();
  if (!assembly->status.ok()) return assembly->status;
  ask_ahead();
  assembly->complete(layout_);
  v1::Block block;
  block.set_row(assembly->area.row);
  block.set_col(assembly->area.col);
  block.set_rows(assembly->area.rows);
  block.set_cols(assembly->area.cols);
  block.set_column_major(assembly->column_major);
  block.set_data(std::move(assembly->data));
  return block;
}

void Download::ask_ahead() {
  while (assemblies_.size() < kBlocksInFlight && !unasked_.done()) {
    const auto assembly = std::make_shared<Assembly>(contents_, layout_.type(), unasked_.column_major(),
                                                     unasked_.next(), wake_);
    ask(assembly, false);
    if (layout_.structure() == Structure::symmetric) ask(assembly, true);
    assemblies_.push_back(assembly);
  }
}

void Download::ask(const std::shared_ptr<Assembly>& assembly, bool mirror) {
  std::map<AgentId, std::vector<Rectangle>> by_owner;
  for_each_piece(layout_, mirror ? transposed(assembly->area) : assembly->area,
                 [&](Index i, Index j, const Rectangle& piece) {
                   if (!layout_.stores(i, j)) return;
                   by_owner[layout_.replicated() ? AgentId{0} : layout_.owner(i, j)].push_back(piece);
                 });
  for (auto& [owner, pieces] : by_owner) {
    internal::DataRequest request;
    request.set_storage(storage_);
    request.set_read(true);
    request.set_column_major(assembly->column_major);
    for (const Rectangle& piece : pieces) {
      internal::Piece& message = *request.add_pieces();
      message.set_row(piece.row);
      message.set_col(piece.col);
      message.set_rows(piece.rows);
      message.set_cols(piece.cols);
    }
    ++assembly->replies_due;
    links_.request(owner, request,
                   [assembly, mirror, pieces = std::move(pieces)](internal::DataReply& reply) {
                     assembly->status.Update(assembly->place(pieces, mirror, reply));
                     if (--assembly->replies_due == 0) assembly->wake();
                   });
  }
}

}  // namespace tileyard
