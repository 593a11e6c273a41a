#include "core/formats/text/encoder.h"

#include <fcntl.h>
#include <zlib.h>

#include <cmath>
#include <cstring>

#include "core/formats/text/number_text.h"

namespace tileyard {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 18;

class TextEncoder final : public Encoder {
 public:
  explicit TextEncoder(const MatrixPath& path) : format_(path.format), gzip_(path.gzip) {}

  absl::Status begin(const MatrixHeader& header, AtomicFile& file) override {
    header_ = header;
    file_ = &file;
    Descriptor copy(::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
    // Digits compress hardly better at a higher level, and several times more slowly. T is no compression.
    stream_.reset(gzdopen(copy.number(), gzip_ ? "wb1" : "wbT"));
    if (!stream_) return file.system_error();
    copy.release();
    if (format_ == FileFormat::matrix_market) {
      const char* field =
          is_complex(header.type) ? "complex" : (is_integer(header.type) ? "integer" : "real");
      text_ = absl::StrCat("%%MatrixMarket matrix array ", field, " general\n", header.rows, " ", header.cols,
                           "\n");
    }
    return absl::OkStatus();
  }

  absl::Status write(std::string_view elements) override {
    return with_any_type(header_.type, [&]<class T>() {
      for (; !elements.empty(); elements.remove_prefix(sizeof(T))) {
        T value;
        elements.copy(reinterpret_cast<char*>(&value), sizeof(T));
        append(value);
        text_ += separator();
        if (text_.size() >= kFlushBytes && !flush()) return file_->system_error();
      }
      return absl::OkStatus();
    });
  }

  absl::Status finish() override {
    return flush() && gzclose(stream_.release()) == Z_OK ? absl::OkStatus() : file_->system_error();
  }

 private:
  template <class T>
  void append(T value) {
    append_number(text_, value);
  }

  template <class R>
  void append(std::complex<R> value) {
    const bool table = format_ != FileFormat::matrix_market;
    append_number(text_, value.real());
    if (!table) text_ += ' ';
    if (table && !std::signbit(value.imag())) text_ += '+';
    append_number(text_, value.imag());
    if (table) text_ += 'j';
  }

  // What follows the element just appended.
  char separator() {
    if (format_ == FileFormat::matrix_market || ++written_ % header_.cols == 0) return '\n';
    if (format_ == FileFormat::csv) return ',';
    return format_ == FileFormat::tsv ? '\t' : ' ';
  }

  bool flush() {
    const bool written = gzfwrite(text_.data(), 1, text_.size(), stream_.get()) == text_.size();
    text_.clear();
    return written;
  }

  FileFormat format_;
  bool gzip_;
  MatrixHeader header_;
  AtomicFile* file_ = nullptr;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> stream_{nullptr, gzclose};
  std::string text_;
  Index written_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_text_encoder(const MatrixPath& path) {
  return std::make_unique<TextEncoder>(path);
}

}  // namespace tileyard
