#include "tests/unit/core/workflow/expectations.h"

namespace tileyard {
namespace {

TEST_CASE("a routine may overwrite a temporary that has no later use") {
  CHECK(calls_of({"L = cholesky(A)"}) == Calls{"cholesky(A, overwrite=1)"});
  CHECK(calls_of({"L = cholesky(copy(K))"}) == Calls{"copy(K)", "cholesky(new, overwrite=1)"});
  CHECK(calls_of({"{for: i in 0..1, do: [A = cholesky(A)]}"}) == Calls{"cholesky(A, overwrite=1)"});
  CHECK(calls_of({"F = lu(A)", "L = cholesky(F.LU)"}) ==
        Calls{"lu(A, overwrite=1)", "cholesky(A, overwrite=1)"});
  const Recording consumed = succeed("arrays: {K: {use: k, consume: true}}\nsteps: [L = cholesky(K)]");
  CHECK(consumed.calls == Calls{"cholesky(K, overwrite=1)"});
  CHECK(consumed.written == "k");
}

TEST_CASE("nothing that is still needed is overwritten") {
  const std::string intact = "cholesky(A)";
  CHECK(calls_of({"L = cholesky(A)", "x = A.rows"})[0] == intact);
  CHECK(calls_of({"L = cholesky(A)"}, "A: a.npy")[0] == intact);
  CHECK(calls_of({"L = cholesky(A, overwrite=false)"})[0] == intact);
  CHECK(calls_of({"L = add(A, cholesky(A))"})[0] == intact);
  CHECK(calls_of({"L = add(cholesky(A), A)"})[0] == intact);
  CHECK(calls_of({"L = cholesky(A)", "{if: p > 5, do: [A = copy(B)]}", "x = norm(A)"})[0] == intact);
  CHECK(calls_of({"{for: i in 0..2, do: [{for: j in 0..1, do: [L = cholesky(A)]}]}"}) ==
        Calls{intact, intact});
  CHECK(calls_of({"{repeat: 1, do: [L = cholesky(A)], until: norm(A) < 1}"})[0] == intact);
  CHECK(calls_of({"F = lu(A)", "L = cholesky(F.LU)"}, "F: {keep: f}")[1] == intact);
  CHECK(calls_of({"L = cholesky(K)"}) == Calls{"cholesky(K)"});
  CHECK(calls_of({"swap(A, K)", "L = cholesky(A)"}) == Calls{"cholesky(K)"});
  CHECK(calls_of({"X = solve(A, B)"}) == Calls{"solve(A, B)"});
}

TEST_CASE("overwrite=true gives up the first argument") {
  const Recording kept = succeed(with_steps({"L = cholesky(K, overwrite=true)"}, "L: {keep: l}"));
  CHECK(kept.calls == Calls{"consumed k", "cholesky(K, overwrite=1)", "output L"});
  CHECK(kept.written == "k");
  CHECK(calls_of({"X = solve(A, B, overwrite=true)"}) == Calls{"solve(A, B, overwrite=1)"});
  CHECK(calls_of({"X = solve(A, A, overwrite=true)"}) == Calls{"solve(A, A, overwrite=0)"});
  CHECK(error_of({"L = cholesky(A, overwrite=true)", "x = norm(A)"}) ==
        "f.yaml:5: A has no value any more, because it was given up to overwrite=true on line 4");
  CHECK_THAT(error_of({"free(A)", "potrf(A[0,0])"}), ContainsSubstring("was freed on line 4"));
}

TEST_CASE("variables never share tiles") {
  CHECK(calls_of({"C = A", "x = A.rows"}) == Calls{"copy(A)"});
  CHECK(calls_of({"C = same(A)", "x = A.rows"}) == Calls{"same(A)", "copy(A)"});
  CHECK(calls_of({"C = K"}) == Calls{"copy(K)"});
  CHECK(calls_of({"F = lu(A)", "G = F", "x = F.sign"}) == Calls{"lu(A, overwrite=1)", "copy(A)"});
  CHECK(calls_of({"C = A", "potrf(C[0,0])"}) == Calls{"potrf(C[0,0])"});
}

TEST_CASE("kept names never share tiles") {
  CHECK(calls_of({}, "K: {keep: k}") == Calls{"output K"});
  CHECK(calls_of({}, "K: {keep: other}") == Calls{"copy(K)", "output K"});
  CHECK(calls_of({"F = lu(B)"}, "F: {keep: f}, F.LU: {keep: g}") ==
        Calls{"lu(B, overwrite=1)", "output F", "copy(B)", "output F.LU"});
}

TEST_CASE("a kept array counts as written under any variable") {
  const auto written = [](const std::vector<std::string>& steps) {
    return succeed(with_steps(steps)).written;
  };
  CHECK(written({"copy(K[0,0], A[0,0])", "x = norm(K)", "L = cholesky(K, overwrite=false)"}).empty());
  CHECK(written({"potrf(K[0,0])"}) == "k");
  CHECK(written({"fill(K, ones)"}) == "k");
  CHECK(written({"swap(K, B)", "swap(A, B)", "potrf(A[0,0])"}) == "k");
}

TEST_CASE("a kept array with layout options is a temporary") {
  CHECK(succeed("arrays: {K: {use: k, tile: 3}}").calls == Calls{"redistribute(K, tile=3)"});
  CHECK(succeed("arrays: {K: {use: k, tile: 2}}\nsteps: [L = cholesky(K)]").calls == Calls{"cholesky(K)"});
  const Recording changed = succeed("arrays: {K: {use: k, tile: 2}}\nsteps: ['potrf(K[0,0])']");
  CHECK(changed.calls == Calls{"copy(K)", "potrf(new[0,0])"});
  CHECK(changed.written.empty());
}

TEST_CASE("arrays are released after their last use") {
  const std::string chain =
      "arrays: {A: {rows: 4}}\nsteps: [B = sqrt(A), C = sqrt(sqrt(B)), {for: i in 0..3, do: [D = sqrt(C), x "
      "= norm(D)]}, E = sqrt(C)]";
  CHECK(succeed(chain).peak_arrays == 2);
}

TEST_CASE("outputs publish the scalars of records, and are checked before any is written") {
  CHECK(succeed(with_steps({"F = lu(A)"}, "F: {keep: f}")).scalars["F.sign"] == "-1");
  CHECK_THAT(error_of({"x = 1"}, "x: x.npy"), ContainsSubstring("is a scalar"));
  CHECK_THAT(error_of({}, "A: a.npy, B: a.npy"), ContainsSubstring("two outputs"));
  CHECK_THAT(error_of({}, "Z: z.npy"), ContainsSubstring("unknown name 'Z'"));
  const Recording refused = record(with_steps({"F = lu(B)"}, "A: a.npy, F: f.npy"));
  CHECK_THAT(refused.error, ContainsSubstring("such as F.LU"));
  CHECK(refused.calls.size() == 1);
}

}  // namespace
}  // namespace tileyard
