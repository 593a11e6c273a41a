#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "core/formats/npy/header.h"
#include "tests/unit/core/formats/scratch_folder.h"
#include "tests/unit/core/formats/zip_archive.h"

namespace tileyard {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

std::string npy_of_bytes(Index rows, const std::string& elements) {
  const MatrixHeader header{.rows = rows, .cols = std::ssize(elements) / rows, .type = ElementType::uint8};
  return make_npy_header(header, false) + elements;
}

TEST_CASE("a member of many chunks is read, however the archive holds it") {
  std::mt19937 random(3);
  std::string bytes(2'400'000, '\0');
  Elements expected;
  expected.reserve(bytes.size());
  for (char& byte : bytes) {
    const auto number = random() % 16;
    byte = static_cast<char>(number);
    expected.emplace_back(static_cast<double>(number));
  }
  for (const ZipStyle style : {ZipStyle{false, true}, ZipStyle{true, false}}) {
    const Loaded loaded = load_bytes("A.npz", zip_archive({{"A.npy", npy_of_bytes(3, bytes)}}, style));
    CHECK(loaded.error.empty());
    CHECK((loaded.elements == expected));
  }
}

TEST_CASE("a member is chosen by its name, unless it is the only array") {
  const ScratchFolder folder;
  const std::string one = npy_of_bytes(1, "\1");
  const std::string two = npy_of_bytes(1, "\2");
  for (const ZipStyle style : kZipStyles) {
    const std::string path = folder.put("F.NPZ", zip_archive({{"A.npy", one}, {"g/B.npy", two}}, style));
    CHECK(load(path + ":/A").elements == Elements{1});
    CHECK(load(path + ":g/B").elements == Elements{2});
    CHECK(load(path + ":A.npy").elements == Elements{1});
    CHECK_THAT(load(path).error, ContainsSubstring("needs the name of a .npy member: it holds /A, /g/B."));
    CHECK_THAT(load(path + ":C").error, ContainsSubstring("has no .npy member C: it holds /A, /g/B."));
  }
  CHECK(load_bytes("F.npz", zip_archive({{"A.npy", one}, {"notes.txt", "x"}})).elements == Elements{1});
  CHECK(load_bytes("F.npz", zip_archive({{"A.npy", one}, {"A.npy", two}})).elements == Elements{2});
  CHECK(load_bytes("F.npz", zip_archive({})).error == "F.npz holds no .npy member.");
}

TEST_CASE("a .npz file cut at any byte is refused") {
  for (const ZipStyle style : kZipStyles) {
    const std::string whole = zip_archive({{"A.npy", npy_of_bytes(2, "\1\2\3\4")}}, style);
    for (std::size_t size = 1; size < whole.size(); ++size) {
      CHECK_THAT(load_bytes("A.npz", whole.substr(0, size)).error,
                 StartsWith("A.npz is cut short at byte " + std::to_string(size)));
    }
  }
}

TEST_CASE("no changed byte of a .npz file changes its array") {
  for (const ZipStyle style : kZipStyles) {
    const std::string whole = zip_archive({{"A.npy", npy_of_bytes(2, "\1\2\3\4\5\6")}}, style);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      for (const int bits : {0x01, 0x80}) {
        std::string bytes = whole;
        bytes[at] = static_cast<char>(bytes[at] ^ bits);
        const Loaded loaded = load_bytes("A.npz", bytes);
        CAPTURE(style.deflated, style.zip64, at, bits, loaded.error);
        CHECK((loaded.error.starts_with("A.npz") || loaded.elements == Elements{1, 2, 3, 4, 5, 6}));
      }
    }
  }
}

TEST_CASE("a .npz file that cannot be unpacked says why") {
  const std::string whole = zip_archive({{"A.npy", npy_of_bytes(1, "\1")}});
  const auto error_with = [&](std::size_t at, char byte) {
    return load_bytes("A.npz", std::string(whole).replace(at, 1, 1, byte)).error;
  };
  const std::size_t entry = whole.find("PK\1\2");
  CHECK_THAT(error_with(entry - 1, 2), StartsWith("A.npz:/A is damaged: its checksum is wrong"));
  CHECK_THAT(error_with(entry + 8, 1), StartsWith("A.npz:/A is encrypted"));
  CHECK_THAT(error_with(entry + 10, 12), StartsWith("A.npz:/A is compressed by zip's method 12"));
  CHECK_THAT(error_with(entry, 'Q'), StartsWith("A.npz is a damaged zip archive"));
  CHECK_THAT(load_bytes("A.npz", npy_of_bytes(1, "\1")).error, StartsWith("A.npz is not a zip archive"));
}

}  // namespace
}  // namespace tileyard
