#include "client/cli/transfers/sorted_entries.h"

#include <algorithm>

namespace tileyard {
namespace {

constexpr Index kSortedAtOnce = Index{1} << 22;

class SortedEntries final : public MatrixReader {
 public:
  SortedEntries(std::unique_ptr<MatrixReader> plain, const Layout& layout)
      : plain_(std::move(plain)), layout_(layout), size_(size_of(header().type)) {}

  const MatrixHeader& header() const override { return plain_->header(); }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (order_.empty()) {
      if (absl::Status read = read_batch(chunk); !read.ok()) return read;
      if (order_.empty()) return false;
    }
    chunk = {.kind = MatrixChunk::Kind::entries};
    for (Index room = kMatrixChunkBytes / (size_ + 2 * Index{sizeof(Index)}); room > 0 && !order_.empty();
         --room, order_.pop_back()) {
      const Index k = order_.back().second;
      chunk.rows.push_back(batch_.rows[k]);
      chunk.cols.push_back(batch_.cols[k]);
      chunk.data.append(batch_.data, k * size_, size_);
    }
    return true;
  }

 private:
  absl::Status read_batch(MatrixChunk& chunk) {
    batch_ = {};
    while (!ended_ && std::ssize(batch_.rows) < kSortedAtOnce) {
      const absl::StatusOr<bool> more = plain_->next(chunk);
      if (!more.ok()) return more.status();
      ended_ = !*more;
      if (ended_) break;
      batch_.rows.insert(batch_.rows.end(), chunk.rows.begin(), chunk.rows.end());
      batch_.cols.insert(batch_.cols.end(), chunk.cols.begin(), chunk.cols.end());
      batch_.data += chunk.data;
    }
    const ty_array& a = layout_.info();
    for (Index k = 0; k < std::ssize(batch_.rows); ++k)
      order_.emplace_back(batch_.cols[k] / a.tile_width * a.tile_rows + batch_.rows[k] / a.tile_height, k);
    std::ranges::sort(order_, std::greater());
    return absl::OkStatus();
  }

  std::unique_ptr<MatrixReader> plain_;
  Layout layout_;
  Index size_;
  MatrixChunk batch_;
  std::vector<std::pair<Index, Index>> order_;  // a tile and an entry of the batch; the next is last
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<MatrixReader> sort_entries(std::unique_ptr<MatrixReader> plain, const Layout& layout) {
  return std::make_unique<SortedEntries>(std::move(plain), layout);
}

}  // namespace tileyard
