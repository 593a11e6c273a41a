#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/formats/npy/header.h"
#include "tests/unit/core/formats/scratch_folder.h"

namespace tileyard {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using namespace std::string_literals;

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
  const std::string text =
      "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(text.size()) + '\0' + text + data;
}

Loaded read(const std::string& bytes) { return load_bytes("A.npy", bytes); }

TEST_CASE("a .npy file may be in C or Fortran order") {
  CHECK(read(npy("'|i1'", "(2, 3)", "\1\2\3\4\5\6")).elements == Elements{1, 2, 3, 4, 5, 6});
  CHECK(read(npy("'|i1'", "(2L, 3L)", "\1\2\3\4\5\6", "True")).elements == Elements{1, 3, 5, 2, 4, 6});
  CHECK(read(npy("'|i1'", "(2,)", "\1\2")).header.vector);
  CHECK(read(npy("'|i1'", "()", "\7")).elements == Elements{7});
  CHECK(read(npy("'<f8'", "(0, 5)", "")).header.cols == 5);
}

TEST_CASE("each .npy type becomes the narrowest that holds its values") {
  const struct {
    const char* type;
    std::string bytes;
    ElementType ours;
    Complex value;
  } cases[] = {
      {"'|b1'", "\2", ElementType::boolean, 1},
      {"'|i1'", "\xFF", ElementType::int8, -1},
      {"'|u1'", "\xFF", ElementType::uint8, 255},
      {"'>i2'", "\xFF\xFE", ElementType::int16, -2},
      {"'<u2'", "\xFE\xFF", ElementType::uint16, 65534},
      {"'>u2'", "\xFF\xFE", ElementType::uint16, 65534},
      {"'>i4'", "\xFF\xFF\xFF\xFE", ElementType::int32, -2},
      {"'<u4'", "\xFF\xFF\xFF\xFF", ElementType::int64, 4294967295.0},
      {"'>i8'", "\0\0\0\0\0\0\1\0"s, ElementType::int64, 256},
      {"'<u8'", "\0\0\0\0\0\0\0\x40"s, ElementType::int64, 0x1p62},
      {"'<f2'", "\0\xC1"s, ElementType::float32, -2.5},
      {"'>f8'", "\x3F\xF8\0\0\0\0\0\0"s, ElementType::float64, 1.5},
      {"'>c8'", "\x3F\x80\0\0\x40\0\0\0"s, ElementType::complex64, {1, 2}},
  };
  for (const auto& [type, bytes, ours, value] : cases) {
    CAPTURE(type);
    const Loaded loaded = read(npy(type, "(1,)", bytes));
    CHECK(loaded.header.type == ours);
    CHECK(loaded.elements == Elements{value});
  }
}

TEST_CASE("a header that we make reads back, with the data aligned") {
  const ScratchFolder folder;
  const std::string bytes = make_npy_header({.rows = 2, .cols = 3, .type = ElementType::complex64}, true);
  const absl::StatusOr<NpyHeader> header = read_npy_header(folder.put("A.npy", bytes + std::string(48, 0)));
  REQUIRE(header.ok());
  CHECK(header->data_offset == std::ssize(bytes));
  CHECK(header->data_offset % 64 == 0);
  CHECK(header->column_major);
  CHECK(header->dtype.is_plain_copy());
  CHECK(header->matrix.type == ElementType::complex64);
}

TEST_CASE("a .npy file cut at any byte is refused with that byte") {
  const std::string whole = npy("'<f8'", "(2,)", std::string(16, 0));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    CHECK_THAT(read(whole.substr(0, size)).error,
               StartsWith("A.npy is cut short at byte " + std::to_string(size)));
  }
}

TEST_CASE("a .npy file that holds no matrix of numbers says what it holds") {
  CHECK_THAT(read(npy("'|O'", "(1,)", "")).error, StartsWith("A.npy holds elements of type \"|O\""));
  CHECK_THAT(read(npy("[('a', '<f8')]", "(1,)", "")).error, StartsWith("A.npy holds records"));
  CHECK_THAT(read(npy("'<f8'", "(1, 1, 1, 1, 1, 1, 1)", "")).error, StartsWith("A.npy has 7 dimensions"));
  CHECK_THAT(read(npy("'<f8'", "(-1,)", "")).error, StartsWith("A.npy has a damaged header at byte 61"));
  CHECK_THAT(read(npy("'<f8'", "(4294967296, 4294967296)", "")).error, ContainsSubstring("but it holds 0 B"));
  CHECK_THAT(read("1,2\n3,4\n").error, StartsWith("A.npy is not a .npy file"));
  CHECK_THAT(read("PK\3\4").error, StartsWith("A.npy is a zip archive"));
}

}  // namespace
}  // namespace tileyard
