#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "tests/unit/core/formats/scratch_folder.h"

namespace tileyard {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

Loaded table(std::string_view text) { return load_bytes("A.csv", text); }

TEST_CASE("one table reads the same however it was saved") {
  for (const char* text : {
           "1.5,2,-3\n4,0.5,600\n",
           "1.5, 2, -3\r4, .5, +6e2",
           "\357\273\2771.5,2,-3\r\n\r\n4,0.5,600\r\n,,\r\n",
           "  1.5D0   2.0D+00 -3.0d0\n  4.  5.0D-01\t0.6+003\n",
           "1.5\t2\t-3\n4\t0.5\t600\n",
           "1,5;2;-3\n4;0,5;600\n",
           "1,5\t2\t-3\n4\t0,5\t600\n",
           "1,5 2 -3\n4 0,5 600\n",
           "\"1,5\",\"2\",\"-3\"\n\"4\",\"0,5\",\"600\"\n",
           "1.5,2,-3,\n4,0.5,600,\n",
           ",1.5,2,,-3\n,4,0.5,,600\n",
           "| 1.5 | 2 | -3 |\n| 4 | 0.5 | 600 |\n",
           "# a b c\n1.5 2 -3 # first\n% note\n4 0.5 600\n",
           "a,b,c\n1.5,2,-3\n4,0.5,600\n",
           "x (m),y (m),z (m)\n1.5,2,-3\n4,0.5,600\n",
           "Stiffness matrix, run 3\nExported:,2024-01-02,\n\n\"a, b\",b,c\n1.5,2,-3\n4,0.5,600\n",
           "sep=;\nL\xE4nge;Breite;H\xF6he\n1,5;2;-3\n4;0,5;600\n",
           "a    b    c\n---  ---  ---\n1.5  2    -3\n4    0.5  600\n",
           ",0,1,2\n0,1.5,2,-3\n1,4,0.5,600\n",
           "\ta\tb\tc\nfirst\t1.5\t2\t-3\nsecond\t4\t0.5\t600\n",
           "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,2,-3\n\"2\",4,0.5,600\n",
           "\"V1\" \"V2\" \"V3\"\n\"1\" 1.5 2 -3\n\"2\" 4 0.5 600\n",
       }) {
    CAPTURE(text);
    const Loaded loaded = table(text);
    CHECK(loaded.error.empty());
    CHECK(loaded.header.rows == 2);
    CHECK(loaded.header.type == ElementType::float64);
    CHECK(loaded.elements == Elements{1.5, 2, -3, 4, 0.5, 600});
  }
}

TEST_CASE("one column is a vector, and one row is not") {
  CHECK(table("b\n1\n2\n").header.vector);
  CHECK(table("1,5;\n2,25;\n").elements == Elements{1.5, 2.25});
  CHECK(table("Run 3, 2024\n1\n2\n").elements == Elements{1, 2});
  CHECK(table("\"1,5\"\n\"2,25\"\n").elements == Elements{1.5, 2.25});
  CHECK(table("1,2\n3,4\n").elements == Elements{1, 2, 3, 4});
  const Loaded row = table("1,2,3");
  CHECK_FALSE(row.header.vector);
  CHECK(row.header.cols == 3);
}

TEST_CASE("a table may hold complex numbers, infinities and NaN") {
  const Loaded loaded = table("1,2.5e-1-3e+2j\n (1+2j),-4i\n");
  CHECK(loaded.header.type == ElementType::complex128);
  CHECK(loaded.elements == Elements{1, {0.25, -300}, {1, 2}, {0, -4}});
  const Loaded special = table("nan,inf\n1,-Infinity\n");
  REQUIRE(special.header.rows == 2);
  CHECK(special.header.type == ElementType::float64);
  CHECK(std::isnan(special.elements[0].real()));
  CHECK(special.elements[3].real() == -HUGE_VAL);
}

TEST_CASE("the decimal mark may first show far down a table") {
  std::string text;
  for (int k = 0; k < 1000; ++k) text += "1\t1,250\n";
  CHECK(table(text + "0,5\t2\n").elements.at(1) == 1.25);
}

TEST_CASE("three decimal places beside a column of integers are no thousands") {
  CHECK(table("1 2.500\n2 0\n3 1.250\n").elements == Elements{1, 2.5, 2, 0, 3, 1.25});
}

TEST_CASE("a second cell far down a single column is no decimal fraction") {
  std::string text;
  for (int k = 0; k < 1000; ++k) text += "1\n";
  CHECK_THAT(table(text + "5,6\n").error, StartsWith("A.csv, line 1001: this row has 2 values"));
}

TEST_CASE("a table of integers is int64 only if float64 would round one") {
  CHECK(table("1\n-9007199254740993\n").header.type == ElementType::int64);
  CHECK(table("1\n9007199254740992\n").header.type == ElementType::float64);
  CHECK(table("1\n100000000000000000000\n").elements == Elements{1, 1e20});
  CHECK(table("1\n9007199254740993.0\n").elements == Elements{1, 0x1p53});
}

TEST_CASE("what may have been data is not skipped without a remark") {
  const std::pair<const char*, const char*> cases[] = {
      {"a,b\n-,-\n1,2\n", "line 1 and 1 more: skipped as a title"},
      {"-\n1\n2\n", "line 1: skipped as a title"},
      {"a b\n1 2 3\n", "line 1: skipped as a title"},
      {"a,b\n,\n1,2\n", "line 2: skipped, since every cell is empty"},
      {"1,2\n,\n,\n", "line 2 and 1 more: skipped, since every cell is empty"},
      {"1\n\n2\n", "line 2: skipped as blank"},
      {"#####\n1\n2\n", "line 1: skipped as a comment"},
      {"1,2\n#Fehler,4\n", "line 2: skipped as a comment"},
      {"1\t\t3\n4\t5\n", "line 1: several tabs count as one"},
      {",a,b\n7,1,2\n", "column 1 is skipped as the names of the rows"},
      {"1,,3\n4,,6\n", "empty columns are skipped, from column 2"},
      {"1,2,\n4,5,\n", "empty columns are skipped, from column 3"},
  };
  for (const auto& [text, remark] : cases) {
    CAPTURE(text);
    const Loaded loaded = table(text);
    REQUIRE(loaded.remarks.size() == 1);
    CHECK_THAT(loaded.remarks[0], ContainsSubstring(remark));
  }
  for (const char* text : {"a,b\n1,2\n\n3,4\n\n", "x\n1\n2\n\n", "#####\n# title\n#####\n1\n# note\n2\n",
                           "1 2 ## note\n#####\n3 4\n", "| 1 | 2 |\n", "1,5;\n2,5;\n"}) {
    CAPTURE(text);
    CHECK(table(text).error.empty());
    CHECK(table(text).remarks.empty());
  }
}

TEST_CASE("a ragged or ambiguous table is refused with its line") {
  const std::pair<const char*, const char*> cases[] = {
      {"1,2,3\n\n4,5\n", "line 3: this row has 2 values but that of line 1 has 3"},
      {"x,y\n1,2\n3\n", "line 3: this row has 1 value but that of line 2 has 2"},
      {"1,2\n3\n4\n5,6", "line 2: this row has 1 value but that of line 1 has 2"},
      {"1\n2\n3,4\n", "line 3: this row has 2 values but that of line 1 has 1"},
      {"1;2\n3\n4\n", "line 2: this row has 1 value"},
      {"1 2\n3 4 5\n", "line 2: this row has 3 values"},
      {"1,2,3\n4,,6\n", "line 2: column 2 is empty"},
      {"1\t2\t3\n4\t\t6\n", "line 2: column 2 is empty"},
      {",2,3\n4,5,6\n", "line 1: column 1 is empty"},
      {"a,b,c\n1,2,\n4,5,\n", "line 2: this row fills 2 of the 3 columns that line 1 names"},
      {"b\n1\n\"\"\n2\n", "line 3: this row has 0 values"},
      {"b\n\"\"\n2\n", "line 2: column 1 is empty"},
      {"b\nabout 1\n2\n", "line 2: \"about\" in column 1"},
      {"1,2x,3\n4,5,6\n", "line 1: \"2x\" in column 2 is not a number"},
      {"1,two,3\n4,5,6\n", "line 1: \"two\" in column 2"},
      {"NA,NA\n1,2\n", "line 1: \"NA\" in column 1"},
      {"1,2\n#N/A,4\n", "line 2: \"#N/A\" in column 1"},
      {"1,2\n2024-01,4\n", "line 2: \"2024-01\" in column 1"},
      {"name,x\nfirst,1\nsecond,2\n", "line 2: \"first\" in column 1"},
      {"id,2019,2020\n1,2,3\n", "line 1: \"id\" in column 1"},
      {"1,2\n3,4\ntotal,6\n", "line 3: \"total\" in column 1"},
      {"0,1,2\n0.5,1.5,2.5\n", "line 1: 0, 1, 2 ... may be the names"},
      {"0,1\n0.5,1.5\n", "line 1: 0, 1, 2 ... may be the names"},
      {"0\n0.6369616873214543\n", "line 1: 0, 1, 2 ... may be the names"},
      {"1,5\n2,05\n", "line 1: \"1,5\" may be one number or two"},
      {"Wert\n1,5\n2,25\n", "line 2: \"1,5\" may be one number or two"},
      {"1\t2\n1,250\t3\n", "line 2: the mark in \"1,250\""},
      {"1\t2.000\n3\t4\n", "line 1: the mark in \"2.000\""},
      {"x\n\357\274\221\n2\n", "line 2: \"\\xef\\xbc\\x91\" in column 1"},
      {"950;1.200\n", "line 1: the mark in \"1.200\""},
      {"0,5;1\n1.234,5;2\n", "line 2: \"1.234,5\" in column 1"},
      {"0,5;1\n2.5;2\n", "line 2: \"2.5\" in column 1 is not a number. Use one decimal mark"},
      {"a,b\n1,2\n,\n3,4\n", "line 3: every cell of this row is empty"},
      {"1\t2\n\t\n3\t4\n", "line 2: every cell of this row is empty"},
      {"1;2\n\"\";\"\"\n3;4\n", "line 2: every cell of this row is empty"},
      {"x\n1\n########\n3\n", "line 3: #### is how a spreadsheet"},
      {"x\n########\n3\n", "line 2: #### is how a spreadsheet"},
      {"1\n3\n########\n", "line 3: #### is how a spreadsheet"},
      {"1,2\n#####,4\n", "line 2: \"#####\" in column 1"},
      {"a,b\n#####,#####\n1,2\n", "line 2: \"#####\" in column 1"},
      {"1 #####\n2 #####\n", "line 1: \"#####\" in column 2"},
      {"1\n#ZAHL!\n2\n", "line 2: \"#ZAHL!\" in column 1"},
      {"0.5,9007199254740993\n", "line 1: \"9007199254740993\" in column 2 does not fit in float64"},
      {"1\n9223372036854775809\n", "line 2: \"9223372036854775809\" in column 1 does not fit in int64"},
      {"a,b\nc,d\n", "line 2: no row of numbers"},
  };
  for (const auto& [text, error] : cases)
    CHECK_THAT(table(text).error, StartsWith(std::string("A.csv, ") + error));
  CHECK_THAT(table("1\n\u22123\n").error, ContainsSubstring("minus sign"));
  CHECK(table("# nothing\n\n").error == "A.csv holds no numbers.");
  CHECK_THAT(table({"PK\3\4\0\0", 6}).error, StartsWith("A.csv, line 1: there are binary data"));
}

TEST_CASE("byte order marks and 8-bit code pages change nothing, and UTF-16 is refused by name") {
  const auto clean = table("1,2\n3,4\n").elements;
  CHECK(clean.size() == 4);
  CHECK(table("\uFEFF1,2\n\uFEFF3,4\n").elements == clean);
  CHECK(table("# caf\xe9\nL\xe4nge,H\xf6he\n1,2\n3,4\n").elements == clean);
  for (const char* utf16 : {"\377\3761\0\n\0", "\376\377\0001\0\n", "1\0,\0002\0"})
    CHECK_THAT(table({utf16, 6}).error, ContainsSubstring("UTF-16, save it as UTF-8"));
}

}  // namespace
}  // namespace tileyard
