#include "daemon/arrays/upload.h"

#include <cmath>
#include <cstring>

#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/strand/handle.h"

namespace tileyard {
namespace {

std::byte* raw_bytes(std::string& text) { return reinterpret_cast<std::byte*>(text.data()); }

template <class T>
Complex read_as(const char* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  return element;
}

// A number in [-1, 1) that looks random.
double weight(Index larger, Index smaller) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::uint64_t bits = static_cast<std::uint64_t>(larger) * kOdd + static_cast<std::uint64_t>(smaller);
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 32)) * kOdd;
  return static_cast<double>(static_cast<Index>(bits)) * 0x1p-63;
}

}  // namespace

SymmetryWatch::SymmetryWatch(ElementType type)
    : single_(type == ElementType::complex64), tolerance_(single_ ? 0x1p-16 : 0x1p-42) {}

void SymmetryWatch::see(Index row, Index col, const char* element) {
  const Complex x = single_ ? read_as<std::complex<float>>(element) : read_as<Complex>(element);
  if (!(std::abs(x.imag()) > tolerance_ * std::abs(x.real())) || std::isinf(x.imag())) return;
  if (row == col) {
    complex_on_diagonal_ = std::min(row, complex_on_diagonal_.value_or(row));
  } else if (row < col) {
    above_ += weight(col, row) * x.imag();
  } else {
    below_ += weight(row, col) * x.imag();
    squares_ += std::norm(std::complex<long double>(x));
  }
}

absl::Status SymmetryWatch::verdict() const {
  constexpr const char* kAdvice =
      ". The structure symmetric means Hermitian for complex numbers, so store it as full";
  if (complex_on_diagonal_) {
    const Index place = *complex_on_diagonal_ + 1;
    return bad_input("the matrix is not Hermitian: the element at row ", place, ", column ", place,
                     " is not real", kAdvice);
  }
  const long double rounding = tolerance_ * std::sqrt(squares_);
  if (std::abs(below_) > rounding && std::abs(below_ - above_) <= rounding)
    return bad_input("the matrix is not Hermitian: it equals its transpose, and not the conjugate of that",
                     kAdvice);
  return absl::OkStatus();
}

Upload::Upload(AgentLinks& links, std::shared_ptr<const Contents> contents, const Layout& layout, Wake wake)
    : links_(links),
      layout_(layout),
      progress_(std::make_shared<Progress>(std::move(contents), std::move(wake))) {
  if (layout.structure() == Structure::symmetric && is_complex(layout.type())) watch_.emplace(layout.type());
  Requests requests;
  *requests[kEveryAgent].mutable_create() = progress_->contents->value.array().layout();
  send(requests);
}

bool Upload::has_room() const { return progress_->sends_due < kBlocksInFlight; }

absl::Status Upload::take(v1::UploadArrayRequest& request) {
  const absl::Status status = request.has_block() ? store(*request.mutable_block()) : absl::OkStatus();
  return status.ok() && request.has_entries() ? add(request.entries()) : status;
}

absl::Status Upload::store(v1::Block& block) {
  const Rectangle area{block.row(), block.col(), block.rows(), block.cols()};
  if (!contains(layout_, area)) {
    return bad_input("a block of ", area.rows, " x ", area.cols, " at (", area.row, ", ", area.col,
                     ") does not lie within the ", layout_.rows(), " x ", layout_.cols(), " array");
  }
  const ElementType type = layout_.type();
  const Index size = size_of(type);
  if (std::ssize(block.data()) != area.size() * size) {
    return bad_input("a block of ", area.rows, " x ", area.cols, " ", name_of(type), " has ",
                     area.size() * size, " bytes, not ", block.data().size());
  }
  std::map<AgentId, Index> bytes;
  for_each_piece(layout_, area, [&](Index i, Index j, const Rectangle& piece) {
    if (layout_.stores(i, j)) bytes[layout_.owner(i, j)] += piece.size() * size;
  });

  const Structure triangle =
      layout_.structure() == Structure::symmetric ? Structure::lower : layout_.structure();
  const Strides strides = Strides::packed(area.rows, area.cols, block.column_major());
  for (Index k = 0; watch_ && k < area.size(); ++k) {
    const Index i = block.column_major() ? k % area.rows : k / area.cols;
    const Index j = block.column_major() ? k / area.rows : k % area.cols;
    watch_->see(area.row + i, area.col + j, &block.data()[k * size]);
  }
  Requests requests;
  for_each_piece(layout_, area, [&](Index i, Index j, const Rectangle& piece) {
    if (!layout_.stores(i, j)) return;
    internal::DataRequest& request = requests[layout_.owner(i, j)];
    request.set_column_major(block.column_major());
    internal::Piece& message = *request.add_pieces();
    message.set_row(piece.row);
    message.set_col(piece.col);
    message.set_rows(piece.rows);
    message.set_cols(piece.cols);

    std::string& data = *request.mutable_data();
    const Index start = std::ssize(data);
    const Strides packed = Strides::packed(piece.rows, piece.cols, block.column_major());
    if (piece == area) {
      data = std::move(*block.mutable_data());
    } else {
      data.reserve(bytes[layout_.owner(i, j)]);
      data.resize(start + piece.size() * size);
      const Index offset = strides.offset(piece.row - area.row, piece.col - area.col);
      copy_elements(type, piece.rows, piece.cols, raw_bytes(*block.mutable_data()) + offset * size, strides,
                    raw_bytes(data) + start, packed);
    }
    if (i == j) complete_structure(type, triangle, piece, raw_bytes(data) + start, packed, nullptr, packed);
  });
  send(requests);
  return absl::OkStatus();
}

absl::Status Upload::add(const v1::Entries& entries) {
  const Index size = size_of(layout_.type());
  const int count = entries.rows_size();
  if (entries.cols_size() != count || std::ssize(entries.data()) != count * size) {
    return bad_input("entries with ", count, " rows need as many columns and ", count * size, " bytes, not ",
                     entries.cols_size(), " and ", entries.data().size());
  }
  const Structure structure = layout_.structure();
  Requests requests;
  for (int k = 0; k < count; ++k) {
    const Index row = entries.rows(k);
    const Index col = entries.cols(k);
    if (!contains(layout_, {row, col, 1, 1})) {
      return bad_input("the entry at (", row, ", ", col, ") does not lie within the ", layout_.rows(), " x ",
                       layout_.cols(), " array, whose indices start at 0");
    }
    if (watch_) watch_->see(row, col, &entries.data()[k * size]);
    if (structure != Structure::full && (structure == Structure::upper ? row > col : row < col)) continue;
    const AgentId owner = layout_.owner(row / layout_.info().tile_height, col / layout_.info().tile_width);
    v1::Entries& part = *requests[owner].mutable_entries();
    part.add_rows(row);
    part.add_cols(col);
    part.mutable_data()->append(entries.data(), k * size, size);
  }
  send(requests);
  return absl::OkStatus();
}

void Upload::send(Requests& requests) {
  ++progress_->sends_due;
  // The last of the replies destroys it.
  const auto sending = std::make_shared<Handle>([progress = progress_] {
    --progress->sends_due;
    progress->wake();
  });
  const auto on_reply = [sending, progress = progress_](const internal::DataReply& reply) {
    if (reply.has_error()) progress->status.Update(as_status(reply.error()));
  };
  for (auto& [owner, request] : requests) {
    request.set_storage(progress_->contents->value.array().storage());
    if (owner != kEveryAgent) {
      links_.request(owner, request, on_reply);
      continue;
    }
    for (std::int32_t agent = 0; agent < links_.agents(); ++agent)
      links_.request(AgentId{agent}, request, on_reply);
  }
}

}  // namespace tileyard
