#include "agent/files/npy_writer.h"

#include "agent/memory/pinned_tile.h"

#include <fcntl.h>

#include <cstring>

namespace tileyard {
namespace {

// A multiple of the usual stripes of Lustre, and of the blocks of GPFS.
constexpr Index kPieceBytes = PeerQuestions::kWindowBytes;

void write_all(const OpenFile& file, std::span<const std::byte> bytes, Index offset) {
  for (Index done = 0; done < std::ssize(bytes);) {
    const ssize_t count = pwrite(file.descriptor(), &bytes[done], bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) throw file.error("write");
    done += std::max<ssize_t>(count, 0);
  }
}

Index parts_of(Index whole, Index part) { return (whole + part - 1) / part; }

}  // namespace

NpyWriter::NpyWriter(const Place& place, std::shared_ptr<TileSet> tiles, Index data_offset, bool paged)
    : place_(place),
      layout_(tiles->layout()),
      tiles_(std::move(tiles)),
      by_column_(layout_.info().dimensions <= 2),
      data_offset_(data_offset),
      file_bytes_(data_offset + layout_.rows() * layout_.cols() * size_of(layout_.type())),
      line_length_(by_column_ ? layout_.rows() : layout_.cols()),
      lines_(by_column_ ? layout_.cols() : layout_.rows()) {
  Index pieces = file_bytes_ > data_offset ? parts_of(file_bytes_, kPieceBytes) : 0;
  const ty_array& a = layout_.info();
  const Index room = kPieceBytes / size_of(layout_.type());
  const Index along = by_column_ ? a.tile_height : a.tile_width;
  const Index across = std::min(by_column_ ? a.tile_width : a.tile_height, lines_);
  if (paged && across > 1 && across * line_length_ > room) {
    block_run_ = std::min({std::max(room / across / along, Index{1}) * along, line_length_, room});
    block_lines_ = std::min(across, room / block_run_);
    pieces = parts_of(lines_, across) * parts_of(line_length_, block_run_) * parts_of(across, block_lines_);
  }
  const auto start_of = [&](Index agent) { return (agent * pieces + place.agents - 1) / place.agents; };
  first_piece_ = start_of(index_of(place.self));
  end_piece_ = start_of(index_of(place.self) + 1);
  service_ =
      place.questions.offer(place.topic, {[this](std::span<const std::byte> question, const auto& into) {
                              Rectangle area;
                              std::memcpy(static_cast<void*>(&area), question.data(), sizeof area);
                              fill(area, into);
                            }});
}

bool NpyWriter::write_share(const OpenFile& file, const std::function<bool()>& stop) const try {
  const Index size = size_of(layout_.type());
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(std::min(kPieceBytes, file_bytes_));
  PeerQuestions::Asker asker(place_.questions);
  for (Index piece = first_piece_; piece < end_piece_; ++piece) {
    if (stop()) return false;
    if (block_run_ > 0) {
      write_block(asker, piece, buffer.get(), file);
      continue;
    }
    const Index begin = std::max(piece * kPieceBytes, data_offset_);
    const Index end = std::min((piece + 1) * kPieceBytes, file_bytes_);
    gather(asker, (begin - data_offset_) / size, (end - data_offset_) / size, buffer.get());
    asker.finish();
    write_all(file, std::span(buffer.get(), end - begin), begin);
    // The disk works while the next piece is gathered.
    sync_file_range(file.descriptor(), begin, end - begin, SYNC_FILE_RANGE_WRITE);
  }
  return true;
} catch (const Stopped&) {
  return false;
}

// Pieces go through one tile's lines, then along those lines, and then to the next tiles' lines.
void NpyWriter::write_block(PeerQuestions::Asker& asker, Index piece, std::byte* buffer,
                            const OpenFile& file) const {
  const Index size = size_of(layout_.type());
  const Index across = std::min(by_column_ ? layout_.info().tile_width : layout_.info().tile_height, lines_);
  const Index groups = parts_of(across, block_lines_), runs = parts_of(line_length_, block_run_);
  const Index band = piece / groups / runs * across, line = band + piece % groups * block_lines_;
  const Index start = piece / groups % runs * block_run_;
  const Index run = std::min(block_run_, line_length_ - start);
  const Index count = std::min({block_lines_, band + across - line, lines_ - line});
  if (count <= 0) return;
  gather(asker, by_column_ ? Rectangle{start, line, run, count} : Rectangle{line, start, count, run}, run,
         buffer);
  asker.finish();
  for (Index k = 0; k < count; ++k) {
    write_all(file, std::span(buffer + k * run * size, run * size),
              data_offset_ + ((line + k) * line_length_ + start) * size);
  }
}

// The range is the end of a line, whole lines, and the start of another.
void NpyWriter::gather(PeerQuestions::Asker& asker, Index begin, Index end, std::byte* into) const {
  const Index length = line_length_;
  for (Index next = begin; next < end;) {
    const Index run = std::min(length - next % length, end - next);
    const Index lines = run == length ? (end - next) / length : 1;
    gather(asker,
           by_column_ ? Rectangle{next % length, next / length, run, lines}
                      : Rectangle{next / length, next % length, lines, run},
           length, into + (next - begin) * size_of(layout_.type()));
    next += run * lines;
  }
}

void NpyWriter::gather(PeerQuestions::Asker& asker, const Rectangle& block, Index stride,
                       std::byte* into) const {
  const Index size = size_of(layout_.type());
  const Strides strides = by_column_ ? Strides{1, stride} : Strides{stride, 1};
  for_each_piece(layout_, block, [&](Index i, Index j, const Rectangle& area) {
    const AnswerPlace place{into + strides.offset(area.row - block.row, area.col - block.col) * size,
                            (by_column_ ? area.rows : area.cols) * size, by_column_ ? area.cols : area.rows,
                            stride * size};
    asker.ask(source_of(i, j), place_.topic, std::as_bytes(std::span(&area, 1)), place);
  });
}

AgentId NpyWriter::source_of(Index i, Index j) const {
  if (layout_.replicated()) return place_.self;
  if (layout_.stores(i, j)) return layout_.owner(i, j);
  return layout_.structure() == Structure::symmetric ? layout_.owner(j, i) : place_.self;
}

void NpyWriter::fill(const Rectangle& area, const AnswerPlace& place) const {
  const Index size = size_of(layout_.type());
  const Index i = area.row / layout_.info().tile_height;
  const Index j = area.col / layout_.info().tile_width;
  // Only a question left over from a run of the job that has stopped can be about something else.
  if (!contains(layout_, area) || area.size() * size != place.size() || source_of(i, j) != place_.self)
    throw Stopped();
  const Index line = (place.count > 1 ? place.stride : (by_column_ ? area.rows : area.cols) * size) / size;
  const Strides strides = by_column_ ? Strides{1, line} : Strides{line, 1};
  const bool stored = layout_.stores(i, j), mirrored = layout_.structure() == Structure::symmetric;
  std::optional<PinnedTile> tile;
  if (stored || mirrored) tile.emplace(*tiles_, stored ? i : j, stored ? j : i, PinnedTile::Use::read);
  const auto element = [&](Index row, Index col) {
    const Index tile_row = row / layout_.info().tile_height;
    return tile.value().data() +
           (row % layout_.info().tile_height + col % layout_.info().tile_width * layout_.height(tile_row)) *
               size;
  };
  if (stored) {
    copy_elements(layout_.type(), area.rows, area.cols, element(area.row, area.col), {1, layout_.height(i)},
                  place.data, strides);
    if (i != j) return;
  }
  complete_structure(layout_.type(), layout_.structure(), area, place.data, strides,
                     mirrored ? element(area.col, area.row) : nullptr, {1, layout_.height(j)});
}

}  // namespace tileyard
