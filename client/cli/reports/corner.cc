#include "client/cli/reports/corner.h"

#include <algorithm>
#include <cstring>

#include "client/cli/terminal/failure.h"
#include "core/layout/entry_sum.h"

namespace tileyard {

Corner::Corner(const MatrixHeader& header, Index rows, Index cols)
    : rows_(std::min(rows, header.rows)), cols_(std::min(cols, header.cols)) {
  elements_.add_shape(rows_);
  if (!header.vector) elements_.add_shape(cols_);
  elements_.set_type(static_cast<v1::ElementType>(header.type));
  elements_.mutable_data()->resize(rows_ * cols_ * size_of(header.type));
}

Index Corner::take(const MatrixChunk& chunk) {
  const auto type = static_cast<ElementType>(elements_.type());
  auto* const corner = reinterpret_cast<std::byte*>(elements_.mutable_data()->data());
  const auto* const data = reinterpret_cast<const std::byte*>(chunk.data.data());
  const Strides strides = Strides::packed(rows_, cols_, false);
  if (chunk.kind == MatrixChunk::Kind::block) {
    const Rectangle& area = chunk.area;
    const Index rows = std::min(area.rows, rows_ - area.row);
    const Index cols = std::min(area.cols, cols_ - area.col);
    if (rows <= 0 || cols <= 0) return 0;
    copy_elements(type, rows, cols, data, Strides::packed(area.rows, area.cols, chunk.column_major),
                  corner + strides.offset(area.row, area.col) * size_of(type), strides);
    return rows * cols;
  }
  with_any_type(type, [&]<class T>() {
    for (std::size_t k = 0; k < chunk.rows.size(); ++k) {
      if (chunk.rows[k] >= rows_ || chunk.cols[k] >= cols_) continue;
      std::byte* const place = corner + strides.offset(chunk.rows[k], chunk.cols[k]) * sizeof(T);
      T sum{};
      T entry{};
      std::memcpy(&sum, place, sizeof(T));
      std::memcpy(&entry, data + k * sizeof(T), sizeof(T));
      if (!add_entry_to(sum, entry)) throw bad_input(kEntriesOverflow);
      std::memcpy(place, &sum, sizeof(T));
    }
  });
  return 0;
}

Corner Corner::of_file(MatrixReader& reader, Index rows, Index cols) {
  Corner corner(reader.header(), rows, cols);
  MatrixChunk chunk;
  for (Index missing = corner.rows_ * corner.cols_; missing > 0 && must_accept(reader.next(chunk));) {
    missing -= corner.take(chunk);
  }
  return corner;
}

Corner Corner::of_kept(const Client& client, const std::string& name, const MatrixHeader& header, Index rows,
                       Index cols) {
  Corner corner(header, rows, cols);
  v1::DownloadArrayRequest request;
  request.set_name(name);
  request.set_rows(corner.rows_);
  request.set_cols(corner.cols_);
  std::string& data = *corner.elements_.mutable_data();
  data.clear();
  const auto append = [&](const v1::DownloadArrayResponse& part) {
    data += part.block().data();
    return absl::OkStatus();
  };
  must(client.download_array(request, append, [&] {
    data.clear();
    return absl::OkStatus();
  }));
  return corner;
}

}  // namespace tileyard
