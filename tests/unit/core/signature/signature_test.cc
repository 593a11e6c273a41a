#include "core/signature/signature.h"

#include <catch2/catch_test_macros.hpp>

namespace tileyard {
namespace {

constexpr std::string_view kKernel =
    "f(A: in tiles<T>, B: inout tile<int64>, alpha: complex = -1, side: left|right = right)";

TEST_CASE("a signature reads back as it was written") {
  constexpr std::string_view kRoutine =
      "g(A: inout array, B: any = none, check: bool = true, name: text = 7) -> record";
  CHECK(Signature::parse(kKernel, false)->text() == kKernel);
  CHECK(Signature::parse(kRoutine, true)->text() == kRoutine);
}

TEST_CASE("a malformed signature is refused") {
  for (const char* text :
       {"", "f", "f(", "f()", "(A: in tile)", "f(A)", "f(A: tile)", "f(A: in tile<half>)", "f(A: array)",
        "f(A: in tile, A: real)", "f(A: in tile, x: integer = 0.5)", "f(A: in tile, x: a|b = c)",
        "f(A: in tile, priority: integer)", "f(A: in tile) -> array"}) {
    CAPTURE(text);
    CHECK_FALSE(Signature::parse(text, false).ok());
  }
}

TEST_CASE("arguments bind by position and by name") {
  const Signature f = *Signature::parse(kKernel, false);
  CHECK(*f.bind({"", "", "side"}) == std::vector{0, 1, 3});
  CHECK(f.bind({"", "", "alfa"}).status().message() == "f has no parameter 'alfa'; did you mean 'alpha'?");
  CHECK(f.bind({"", "", "B"}).status().message() == "f is given B twice");
  CHECK(f.bind({""}).status().message().starts_with("the argument B is missing"));
  CHECK(f.bind({"", "", "", "", ""}).status().message().starts_with("too many arguments"));
}

TEST_CASE("a value takes its parameter's kind") {
  const Signature f = *Signature::parse(kKernel, false);
  ty_value value{};
  REQUIRE(f.parameters[2].coerce(value));
  CHECK((value.kind == TY_COMPLEX && value.as.number[0] == -1 && value.as.number[1] == 0));
  value = {TY_TEXT, {.text = "right"}};
  CHECK((f.parameters[3].coerce(value) && value.as.integer == 1));
  value = {TY_TEXT, {.text = "up"}};
  CHECK_FALSE(f.parameters[3].coerce(value));
  CHECK(f.parameters[3].complaint(value) == "side must be one of left, right, not 'up'");
}

}  // namespace
}  // namespace tileyard
