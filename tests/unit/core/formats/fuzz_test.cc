// Damaged files give a matrix or an error, and never a crash or a hang. TILEYARD_FUZZ_ROUNDS makes the run
// longer.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <random>

#include "core/formats/npy/header.h"
#include "tests/unit/core/formats/scratch_folder.h"
#include "tests/unit/core/formats/zip_archive.h"

namespace tileyard {
namespace {

constexpr std::string_view kSplinters[] = {"0",          "-1",       "9223372036854775807",
                                           "4294967296", "1e999",    "nan",
                                           "D",          "e",        "j",
                                           "+",          "-",        ".",
                                           ",",          ";",        "|",
                                           " ",          "\t",       "\n",
                                           "\r",         "\"",       "'",
                                           "#",          "%",        "(",
                                           ")",          "\x1F\x8B", "\xEF\xBB\xBF",
                                           "symmetric",  "complex",  "vector"};

void mutate(std::string& bytes, std::mt19937_64& random) {
  const std::size_t at = random() % (bytes.size() + 1);
  const std::size_t length = random() % 8;
  switch (random() % 5) {
    case 0:
      bytes.erase(at, length);
      break;
    case 1:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 2:
      bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), length * 4));
      break;
    default:
      bytes.replace(at, length / 4, kSplinters[random() % std::size(kSplinters)]);
  }
}

// `pack` makes the file of the damaged bytes.
void fuzz(std::string_view name, const std::vector<std::string>& seeds, std::optional<ElementType> type = {},
          std::string (*pack)(const std::string&) = nullptr) {
  const char* setting = std::getenv("TILEYARD_FUZZ_ROUNDS");
  const long rounds = setting != nullptr ? std::strtol(setting, nullptr, 10) : 3000;
  std::mt19937_64 random(7);
  long accepted = 0;
  for (long round = 0; round < rounds; ++round) {
    std::string bytes = seeds[random() % seeds.size()];
    for (auto left = 1 + random() % 4; left > 0; --left) mutate(bytes, random);
    CAPTURE(round, bytes);
    const std::string error = load_bytes(name, pack != nullptr ? pack(bytes) : bytes, type).error;
    accepted += error.empty() ? 1 : 0;
    REQUIRE((error.empty() || error.starts_with(name)));
    // The names of members are given as they are, so that the user can type them.
    if (error.find(": it holds /") != std::string::npos) continue;
    REQUIRE(std::ranges::all_of(error, [](char c) { return c >= ' ' && c <= '~'; }));
  }
  // Otherwise the damage is too slight or too heavy to reach much.
  CHECK(accepted > 0);
  CHECK(accepted < rounds);
}

TEST_CASE("damaged Matrix Market files are read or refused") {
  const std::string banner = "%%MatrixMarket matrix ";
  fuzz("A.mtx", {banner + "coordinate real general\n3 4 4\n1 1 1.5\n3 4 -2e3\n2 2 1D0\n1 1 7\n",
                 banner + "coordinate complex hermitian\n3 3 3\n1 1 1 0\n2 1 2 3\n3 2 -1 1\n",
                 banner + "coordinate pattern symmetric\n% note\n3 3 2\n2 1\n3 3\n",
                 banner + "array real skew-symmetric\n4 4\n1\n2\n3\n4\n5\n6\n",
                 banner + "array integer general\n2 3\n1\n2\n3\n4\n5\n6\n"});
}

TEST_CASE("damaged tables are read or refused") {
  fuzz("A.csv", {"1,2\n3,4\n", "Title\n\na;b;c\n1,5;2;3\n4;5,25;6\n", ",0,1\n0,1.5,2\n1,3,4\n", "1\n",
                 "\"a\" \"b\"\n\"1\" 1.0D0 2\n\"2\" 3 4\n", "# note\n(1+2j)\t3\n4e-1\t-5i\n"});
}

TEST_CASE("damaged .npy files are read or refused") {
  const std::string data(200, '\1');
  fuzz("A.npy",
       {make_npy_header({.rows = 3, .cols = 4}, true) + data,
        make_npy_header({.rows = 5, .cols = 1, .vector = true, .type = ElementType::int32}, false) + data});
}

TEST_CASE("damaged text is read in a narrow type or refused") {
  const std::string banner = "%%MatrixMarket matrix ";
  fuzz("A.mtx", {banner + "array integer skew-symmetric\n3 3\n-127\n127\n0\n"}, ElementType::int8);
  fuzz("A.csv", {"0;1\n1;0\n", "1.0 0e0\n"}, ElementType::boolean);
}

TEST_CASE("damaged .npz files are read or refused") {
  const std::string member =
      make_npy_header({.rows = 3, .cols = 4, .type = ElementType::int16}, true) + std::string(24, '\1');
  std::vector<std::string> archives;
  for (const ZipStyle style : kZipStyles)
    archives.push_back(zip_archive({{"notes.txt", "text"}, {"A.npy", member}}, style));
  fuzz("A.npz", archives);
}

TEST_CASE("damaged members of a sound .npz file are read or refused") {
  std::string cube = make_npy_header(MatrixHeader::of({2, 3, 4}, ElementType::boolean), false);
  cube.replace(cube.find("False"), 5, "True ");
  const std::string data(200, '\2');
  fuzz("A.npz", {cube + data, make_npy_header({.rows = 3, .cols = 4}, false) + data}, std::nullopt,
       [](const std::string& member) { return zip_archive({{"A.npy", member}}, {.deflated = true}); });
}

// What is HDF5 goes to that library, which these tests leave out.
TEST_CASE("damaged .mat files are read or refused") {
  using namespace std::string_literals;
  fuzz("A.mat", {"MATLAB 5.0 MAT-file, Platform: GLNXA64",
                 "\0\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0A\0"s + std::string(8, '\1'),
                 "   1.0000000e+00   2.0000000e+00\n   3.0000000e+00   4.0000000e+00\n"});
}

}  // namespace
}  // namespace tileyard
