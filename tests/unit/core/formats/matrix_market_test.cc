#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/unit/core/formats/scratch_folder.h"

namespace tileyard {
namespace {

using Catch::Matchers::StartsWith;

Loaded matrix(const std::string& rest) { return load_bytes("A.mtx", "%%MatrixMarket matrix " + rest); }

TEST_CASE("coordinate entries are placed from 1, and duplicates add up") {
  const Loaded loaded = matrix("coordinate real general\n% note\n\n2 3 3\n1 3 1.5\n2 1 -2\n1 3 1e0");
  CHECK(loaded.header.rows == 2);
  CHECK_FALSE(loaded.header.vector);
  CHECK(loaded.elements == Elements{0, 0, 2.5, -2, 0, 0});
}

TEST_CASE("patterns and integers are read as float64") {
  const Loaded pattern = matrix("coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n");
  CHECK(pattern.header.type == ElementType::float64);
  CHECK(pattern.elements == Elements{0, 1, 1, 1});
  const Loaded integers = matrix("array integer general\n2 2\n1\n2\n3\n4\n");
  CHECK(integers.header.type == ElementType::float64);
  CHECK(integers.elements == Elements{1, 3, 2, 4});
}

TEST_CASE("integers that float64 would round are read as int64") {
  const std::string entries = " general\n2 2 2\n1 1 1\n2 2 9007199254740993\n";
  CHECK(matrix("coordinate integer" + entries).header.type == ElementType::int64);
  CHECK(matrix("coordinate real" + entries).elements == Elements{1, 0, 0, 0x1p53});
  CHECK_THAT(matrix("array unsigned-integer general\n1 1\n18446744073709551615\n").error,
             StartsWith("A.mtx, line 3: \"18446744073709551615\" does not fit in int64"));
}

TEST_CASE("each symmetry is mirrored, in both formats") {
  CHECK(matrix("array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n").elements ==
        Elements{1, 2, 3, 2, 4, 5, 3, 5, 6});
  CHECK(matrix("array real skew-symmetric\n3 3\n1\n2\n3\n").elements ==
        Elements{0, -1, -2, 1, 0, -3, 2, 3, 0});
  CHECK(matrix("array real skew-symmetric\n1 1\n").elements == Elements{0});
  CHECK(matrix("coordinate real skew-symmetric\n2 2 1\n2 1 5\n").elements == Elements{0, -5, 5, 0});
  CHECK(matrix("coordinate real symmetric\n2 2 1\n1 2 5\n").elements == Elements{0, 5, 5, 0});
  const Elements hermitian{1, {2, -3}, {2, 3}, 4};
  CHECK(matrix("array complex hermitian\n2 2\n1 0\n2 3\n4 0\n").elements == hermitian);
  CHECK(matrix("coordinate complex hermitian\n2 2 3\n1 1 1 0\n2 1 2 3\n2 2 4 0\n").elements == hermitian);
  CHECK(matrix("coordinate complex symmetric\n2 2 1\n2 1 2 3\n").elements == Elements{0, {2, 3}, {2, 3}, 0});
}

TEST_CASE("a mirror image must fit in the type that is asked for") {
  const auto skew = [](const std::string& value, ElementType type) {
    return load_bytes("A.mtx", "%%MatrixMarket matrix array integer skew-symmetric\n2 2\n" + value, type);
  };
  CHECK(skew("127", ElementType::int8).elements == Elements{0, -127, 127, 0});
  CHECK(skew("0", ElementType::uint8).elements == Elements{0, 0, 0, 0});
  CHECK_THAT(skew("-128", ElementType::int8).error, StartsWith("A.mtx, line 3: the mirror image of -128"));
  for (const ElementType type : {ElementType::boolean, ElementType::uint8, ElementType::uint16})
    CHECK_THAT(skew("1", type).error, StartsWith("A.mtx, line 3: the mirror image of 1 does not fit"));
}

TEST_CASE("a Matrix Market file may come from Windows or Fortran, under any name") {
  const char* text =
      "\xEF\xBB\xBF%%matrixmarket MATRIX Array Real General\r\n 3\t1 \r\n+1.5D+01\r\n\r\n0.1-100\r\n1e-999";
  CHECK(load_bytes("A.MTX", text).elements == Elements{15, 0.1e-100, 0});
  CHECK(load_bytes("fort.10", text).elements == Elements{15, 0.1e-100, 0});
}

TEST_CASE("a Matrix Market vector is a vector") {
  const Loaded loaded = load_bytes("b.mtx", "%%MatrixMarket vector coordinate real general\n3 1\n2 7\n");
  CHECK(loaded.header.vector);
  CHECK(loaded.elements == Elements{0, 7, 0});
}

TEST_CASE("many entries come in several chunks") {
  std::string text = "coordinate real symmetric\n2 2 50000\n";
  for (int k = 0; k < 50000; ++k) text += "2 1 1\r\n";
  CHECK(matrix(text).elements == Elements{0, 50000, 50000, 0});
}

TEST_CASE("a huge header is known before any entry is read") {
  const Loaded loaded = matrix("coordinate real general\n4000000000000 4000000000000 1\n1 1 1\n");
  CHECK(loaded.header.bytes() == 1.28e26);
}

TEST_CASE("a fault in a Matrix Market file is named with its line") {
  const std::pair<const char*, const char*> cases[] = {
      {"coordinate real\n", "line 1: a Matrix Market file starts with"},
      {"coordinate reel general\n", "line 1: the banner has \"reel\""},
      {"array pattern general\n1 1\n", "line 1: the banner has \"pattern\""},
      {"coordinate real general\n%\n", "line 2: the file ends before"},
      {"coordinate real general\n2 2\n", "line 2: this line should give"},
      {"array real general\n2 -2\n", "line 2: this line should give"},
      {"array real general\n99999999999999999999 1\n", "line 2: this line should give"},
      {"array real symmetric\n2 3\n", "line 2: a 2 x 3 matrix cannot"},
      {"coordinate real general\n2 2 2\n1 1 1\n", "line 3: the file is cut short: it ends after 1 of the 2"},
      {"coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"},
      {"coordinate real general\n2 2 1\n0 1 1\n", "line 3: row \"0\" is out of range"},
      {"coordinate real general\n2 2 1\n1 3 1\n", "line 3: column \"3\" is out of range"},
      {"coordinate real general\n2 2 1\n1 1 1 2\n", "line 3: by the banner an entry is"},
      {"coordinate complex general\n2 2 1\n1 1 1\n", "line 3: by the banner an entry is"},
      {"array real general\n1 1\n1,5\n", "line 3: \"1,5\" is not a number"},
      {"array real general\n1 1\n1e999\n", "line 3: \"1e999\" is not a number"},
      {"array integer general\n1 1\n1.5\n", "line 3: \"1.5\" is not an integer"},
      {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric matrix"},
      {"array complex hermitian\n1 1\n1 1\n", "line 3: a Hermitian matrix"},
      {"coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: this entry and that of line 3"},
  };
  for (const auto& [text, error] : cases)
    CHECK_THAT(matrix(text).error, StartsWith(std::string("A.mtx, ") + error));
}

TEST_CASE("what is no readable file is named") {
  const ScratchFolder folder;
  CHECK(load("missing.mtx").error == "cannot read missing.mtx: No such file or directory.");
  CHECK_THAT(load(folder.path("")).error, StartsWith(folder.path(" is a directory")));
  CHECK(load_bytes("A.mtx", "").error == "A.mtx is empty.");
}

}  // namespace
}  // namespace tileyard
