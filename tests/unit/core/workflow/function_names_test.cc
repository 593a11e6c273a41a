#include "tests/unit/core/workflow/expectations.h"

namespace tileyard {
namespace {

TEST_CASE("a user's call gets the plugin's routine, and an operator the built-in one") {
  CHECK(calls_of({"X = multiply(A, 2)"}) == Calls{"multiply(A, B=2)"});
  CHECK(calls_of({"X = exp(A)"}) == Calls{"exp(A)"});
  CHECK(calls_of({"x = exp(0)"}).empty());
  CHECK(calls_of({"X = A * 2"}) == Calls{"builtin.multiply(A, B=2)"});
  CHECK(calls_of({"X = builtin.exp(A)"}) == Calls{"builtin.exp(A)"});
}

TEST_CASE("a client's own workflow gets the built-in routine unless it asks for the user's") {
  const Recording recording = succeed(
      "params: {workflow_functions: builtin}\n"
      "arrays: {A: {rows: 2, cols: 2}}\n"
      "steps: [X = exp(A), Y = user.exp(A), r = norm(A)]");
  CHECK(recording.calls == Calls{"builtin.exp(A)", "exp(A)", "norm(A)"});
}

TEST_CASE("a prefix changes nothing where only one function has the name") {
  CHECK(calls_of({"r = builtin.norm(A)", "s = user.norm(A)"}) == Calls{"norm(A)", "norm(A)"});
  CHECK_THAT(error_of({"r = builtin.nrm(A)"}), ContainsSubstring("unknown routine 'nrm'"));
}

TEST_CASE("a variable may still be called builtin or user") {
  CHECK(succeed(with_steps({"user = copy(A)", "n = user.rows"})).scalars.contains("n"));
}

}  // namespace
}  // namespace tileyard
