#include "agent/files/npy_writer.h"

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
  // The disk works while the next piece is gathered.
  sync_file_range(file.descriptor(), offset, std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
}

}  // namespace

NpyWriter::NpyWriter(const Place& place, const Layout& layout, std::vector<std::byte*> tiles,
                     Index data_offset)
    : place_(place),
      layout_(layout),
      tiles_(std::move(tiles)),
      by_column_(layout.info().dimensions <= 2),
      data_offset_(data_offset),
      file_bytes_(data_offset + layout.rows() * layout.cols() * size_of(layout.type())) {
  const Index pieces = file_bytes_ > data_offset ? (file_bytes_ + kPieceBytes - 1) / kPieceBytes : 0;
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
    const Index begin = std::max(piece * kPieceBytes, data_offset_);
    const Index end = std::min((piece + 1) * kPieceBytes, file_bytes_);
    gather(asker, (begin - data_offset_) / size, (end - data_offset_) / size, buffer.get());
    asker.finish();
    write_all(file, std::span(buffer.get(), end - begin), begin);
  }
  return true;
} catch (const Stopped&) {
  return false;
}

// The range is the end of a line, whole lines, and the start of another.
void NpyWriter::gather(PeerQuestions::Asker& asker, Index begin, Index end, std::byte* into) const {
  const Index size = size_of(layout_.type());
  const Index length = by_column_ ? layout_.rows() : layout_.cols();
  const Strides in_file = Strides::packed(layout_.rows(), layout_.cols(), by_column_);
  for (Index next = begin; next < end;) {
    const Index run = std::min(length - next % length, end - next);
    const Index lines = run == length ? (end - next) / length : 1;
    const Rectangle block = by_column_ ? Rectangle{next % length, next / length, run, lines}
                                       : Rectangle{next / length, next % length, lines, run};
    for_each_piece(layout_, block, [&](Index i, Index j, const Rectangle& area) {
      const AnswerPlace place{into + (in_file.offset(area.row, area.col) - begin) * size,
                              (by_column_ ? area.rows : area.cols) * size, by_column_ ? area.cols : area.rows,
                              length * size};
      asker.ask(source_of(i, j), place_.topic, std::as_bytes(std::span(&area, 1)), place);
    });
    next += run * lines;
  }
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
  const auto element = [&](Index row, Index col) {
    const Index tile_row = row / layout_.info().tile_height;
    return tiles_[tile_row + col / layout_.info().tile_width * layout_.tile_rows()] +
           (row % layout_.info().tile_height + col % layout_.info().tile_width * layout_.height(tile_row)) *
               size;
  };
  if (layout_.stores(i, j)) {
    copy_elements(layout_.type(), area.rows, area.cols, element(area.row, area.col), {1, layout_.height(i)},
                  place.data, strides);
    if (i != j) return;
  }
  const bool mirrored = layout_.structure() == Structure::symmetric;
  complete_structure(layout_.type(), layout_.structure(), area, place.data, strides,
                     mirrored ? element(area.col, area.row) : nullptr, {1, layout_.height(j)});
}

}  // namespace tileyard
