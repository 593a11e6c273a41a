// Damaged files give a matrix or an error, and never a crash or a hang. TILEYARD_FUZZ_ROUNDS makes the run
// longer.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <random>

#include "core/formats/npy/header.h"
#include "tests/unit/core/formats/scratch_folder.h"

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

void fuzz(std::string_view name, const std::vector<std::string>& seeds) {
  const char* setting = std::getenv("TILEYARD_FUZZ_ROUNDS");
  const long rounds = setting != nullptr ? std::strtol(setting, nullptr, 10) : 3000;
  std::mt19937_64 random(7);
  long accepted = 0;
  for (long round = 0; round < rounds; ++round) {
    std::string bytes = seeds[random() % seeds.size()];
    for (auto left = 1 + random() % 4; left > 0; --left) mutate(bytes, random);
    CAPTURE(round, bytes);
    const std::string error = load_bytes(name, bytes).error;
    accepted += error.empty() ? 1 : 0;
    REQUIRE((error.empty() || error.starts_with(name)));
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

}  // namespace
}  // namespace tileyard
