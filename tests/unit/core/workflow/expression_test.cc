#include <algorithm>
#include <random>

#include "tests/unit/core/workflow/expectations.h"

namespace tileyard {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("expressions have Python's values") {
  const Cases cases = {{"1 + 2*3", "7"},
                       {"10 - 3 - 2", "5"},
                       {"7/2", "3.5"},
                       {"-7//2", "-4"},
                       {"7//-2", "-4"},
                       {"-7%3", "2"},
                       {"7%-3", "-2"},
                       {"-7.5//2", "-4"},
                       {"-7.5%2", "0.5"},
                       {"-2**2", "-4"},
                       {"2**3**2", "512"},
                       {"2**-1", "0.5"},
                       {"10**18", "1000000000000000000"},
                       {"(-2)**63", "-9223372036854775808"},
                       {"(-2)**63 % -1", "0"},
                       {"1_000 + 1e-1 + .5", "1000.6"},
                       {"min(4, p, 5)", "3"},
                       {"max(1, 2.5)", "2.5"},
                       {"max(0, nan) < 1", "0"},
                       {"not 1 < 2 or 2 >= 2 and p != 3", "0"},
                       {"0 and 1/0", "0"},
                       {"1 or 1/0", "1"},
                       {"abs(3 + 4j)", "5"},
                       {"(1 + 2j)*1j", "-2+1j"},
                       {"sqrt(16) + log(exp(2))", "6"},
                       {"log(0)", "-inf"},
                       {"floor(-pi)", "-4"},
                       {"ceil(log2(9))", "4"},
                       {"word == 'right'", "1"},
                       {"'it\\'s'", "it's"},
                       {"1 < inf", "1"},
                       {"1 - p", "-2"},
                       {"A.rows*1000 + A.cols*100 + A.tile_rows*10 + A.tile_cols", "8643"},
                       {"lu(A).sign", "-1"}};
  for (const auto& [expression, value] : cases) {
    INFO(expression);
    CHECK(succeed(with_steps({"x = " + expression})).scalars["x"] == value);
  }
}

TEST_CASE("a bad expression names its line and its cause") {
  const Cases cases = {{"1/0", "division by zero"},
                       {"p//0", "division by zero in 3 // 0"},
                       {"1.5%0", "division by zero"},
                       {"0**-1", "division by zero"},
                       {"9223372036854775807 + p", "integer overflow"},
                       {"2**63", "integer overflow"},
                       {"(-2)**63 // -1", "integer overflow"},
                       {"-((-2)**63)", "integer overflow"},
                       {"9223372036854775808", "overflows"},
                       {"1e999", "overflows"},
                       {"exp(1000)", "overflow"},
                       {"sqrt(-1)", "no real result"},
                       {"1j < 2", "complex"},
                       {"word + 1", "needs numbers, not the text 'right'"},
                       {"1 < 2 < 3", "cannot be chained"},
                       {"2^3", "**"},
                       {"(1", "expected ')'"},
                       {"1 +", "expected a value"},
                       {"2x", "neither a number"},
                       {"wrd", "did you mean 'word'?"},
                       {"A.tile_row", "did you mean 'tile_rows'?"},
                       {"lu(A).L", "it has LU, sign"},
                       {"A[0,0]", "only a kernel"},
                       {"nrm(A)", "did you mean 'norm'?"},
                       {"fill(A, ones)", "no result"},
                       {"A < 1", "not an array"}};
  for (const auto& [expression, cause] : cases) {
    CHECK_THAT(error_of({"x = " + expression}), ContainsSubstring("f.yaml:4: ") && ContainsSubstring(cause));
  }
}

TEST_CASE("an expression that is too deep or too long passes a limit") {
  std::string sum = "1";
  for (int i = 0; i < 2000; ++i) sum += "+1";
  for (const std::string& expression :
       {std::string(5000, '(') + "1", std::string(5000, '-') + "1", sum, std::string(20000, '1')}) {
    CHECK(record(with_steps({"x = " + expression})).limit);
  }
}

TEST_CASE("random tokens give a result or a located error") {
  const std::vector<std::string> words = {"A",
                                          "K",
                                          "v",
                                          "p",
                                          "x",
                                          "word",
                                          "0",
                                          "1",
                                          "2.5",
                                          "1j",
                                          "9223372036854775807",
                                          "'s'",
                                          "\\",
                                          "(",
                                          ")",
                                          "[",
                                          "]",
                                          ",",
                                          ".",
                                          "..",
                                          "=",
                                          "+",
                                          "-",
                                          "*",
                                          "/",
                                          "//",
                                          "%",
                                          "**",
                                          "<",
                                          "==",
                                          " and ",
                                          " or ",
                                          " not ",
                                          "none",
                                          "true",
                                          "min(",
                                          "sqrt(",
                                          "norm(A)",
                                          "lu(",
                                          "cholesky(",
                                          "add(",
                                          "scal(A[0,0],",
                                          "gather(",
                                          "save(A,",
                                          "'{p}'",
                                          "overwrite=",
                                          "priority=",
                                          "place=",
                                          ".rows",
                                          ".LU",
                                          "swap(",
                                          "A[1,1]"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string step = trial % 2 == 0 ? "x = " : "";
    for (auto length = 1 + random() % 7; length > 0; --length) step += words[random() % words.size()];
    for (auto open = std::ranges::count(step, '(') - std::ranges::count(step, ')'); open > 0; --open)
      step += ")";
    const Recording recording = record(with_steps({"|\n  " + step}), {.survey = trial % 3 == 0});
    if (recording.error.empty())
      ++accepted;
    else if (!recording.error.starts_with("f.yaml:4: "))
      FAIL(step << " gave " << recording.error);
  }
  CHECK(accepted > 200);
}

TEST_CASE("an index has the value that a variable would get") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  const std::vector<std::string> leaves = {"p", "0", "1", "-1", "7", "A.cols", "4611686018427387904"};
  const std::vector<std::string> operators = {"+", "-", "*", "//", "%", "<", "==", " and ", " or "};
  const auto expression = [&](const auto& self, int depth) -> std::string {
    if (depth == 0 || random() % 4 == 0) return leaves[random() % leaves.size()];
    std::string text = "(" + self(self, depth - 1);
    text += operators[random() % operators.size()];
    return text + self(self, depth - 1) + ")";
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string text = expression(expression, 3);
    const Recording direct = record(with_steps({"potrf(A[" + text + ",0])"}));
    const Recording assigned = record(with_steps({"x = " + text, "potrf(A[x,0])"}));
    INFO(text);
    REQUIRE(direct.calls == assigned.calls);
    REQUIRE(direct.error == assigned.error);
  }
}

}  // namespace
}  // namespace tileyard
