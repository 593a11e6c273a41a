#include "core/formats/text/number_text.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

namespace tileyard {
namespace {

template <class T>
std::optional<T> parsed(std::string_view text, char decimal_mark = '.') {
  T value{};
  const ElementParser parser{type_of<T>, decimal_mark};
  if (parser.parse(NumberText::split(text), &value)) return value;
  CHECK_FALSE(parser.misfit(NumberText::split(text)).empty());
  return std::nullopt;
}

TEST_CASE("a whole number is exact in an integer type, however it is spelt") {
  for (const char* text :
       {"9007199254740993", "+09007199254740993", "9007199254740993.00", "9.007199254740993e15",
        "90071992547409930D-1", ".9007199254740993+016", "9007199254740993+0j"}) {
    CAPTURE(text);
    CHECK(parsed<std::int64_t>(text) == 9007199254740993);
  }
  CHECK(parsed<std::int64_t>("-9223372036854775808.") == std::numeric_limits<std::int64_t>::min());
  CHECK(parsed<std::int32_t>("-1,2e3", ',') == -1200);
  CHECK(parsed<std::int32_t>("-0.0e99999999999") == 0);
}

TEST_CASE("an integer type refuses what it would change") {
  for (const char* text : {"3e10", "2147483648", "-2147483649", "0.5", "1.00000000000000000001", "1e-999",
                           "1e-99999999999", "nan", "-inf", "1+1j"}) {
    CAPTURE(text);
    CHECK_FALSE(parsed<std::int32_t>(text));
  }
  CHECK_FALSE(parsed<std::int64_t>("9223372036854775808"));
}

template <class T>
void check_range(int least, int most) {
  CAPTURE(least, most);
  CHECK((parsed<T>(std::to_string(least)) == std::numeric_limits<T>::min()));
  CHECK((parsed<T>(std::to_string(most) + ".0") == std::numeric_limits<T>::max()));
  CHECK((parsed<T>("-0") == T{}));
  for (const std::string& text : {std::to_string(least - 1), std::to_string(most + 1), std::string("0.5")})
    CHECK_FALSE(parsed<T>(text).has_value());
}

TEST_CASE("a narrow type takes exactly its range") {
  check_range<bool>(0, 1);
  check_range<std::int8_t>(-128, 127);
  check_range<std::uint8_t>(0, 255);
  check_range<std::int16_t>(-32768, 32767);
  check_range<std::uint16_t>(0, 65535);
}

TEST_CASE("a floating-point type rounds real numbers, and no integer") {
  // By way of a double, this one would be rounded twice.
  CHECK(parsed<float>("7.038531e-26") == 7.038531e-26F);
  CHECK(parsed<float>("16777217.0") == 16777216);
  CHECK(parsed<float>("-16777218") == -16777218);
  CHECK(parsed<float>("inf") == HUGE_VALF);
  CHECK_FALSE(parsed<float>("16777217"));
  CHECK_FALSE(parsed<float>("1e39"));
  CHECK_FALSE(parsed<double>("2j"));
  CHECK_FALSE(parsed<std::complex<float>>("1+1e39j"));
  CHECK_FALSE(parsed<Complex>("9007199254740993j"));
}

}  // namespace
}  // namespace tileyard
