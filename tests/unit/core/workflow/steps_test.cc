#include "tests/unit/core/workflow/expectations.h"

namespace tileyard {
namespace {

std::string nest(int depth, const std::string& range, const std::string& innermost) {
  std::string step = innermost;
  for (int level = 0; level < depth; ++level) {
    step.insert(0, "{for: i" + std::to_string(level) + " in " + range + ", do: [").append("]}");
  }
  return step;
}

TEST_CASE("loops exclude their end, and may step either way") {
  CHECK(calls_of({"{for: i in 1..6 by 2, do: ['potrf(v[i])']}"}) ==
        Calls{"potrf(v[1,0])", "potrf(v[3,0])", "potrf(v[5,0])"});
  CHECK(calls_of({"{for: i in 2..0 by -1, do: ['potrf(v[i-1])']}"}) ==
        Calls{"potrf(v[1,0])", "potrf(v[0,0])"});
  CHECK(calls_of({"{for: i in 3..3, do: ['potrf(v[i])']}"}).empty());
  CHECK(succeed(with_steps({"s = 0", "{for: i in (-2)**63..9223372036854775807 by 2**62, do: [s = s + 1]}"}))
            .scalars["s"] == "4");
}

TEST_CASE("tile calls take ranges, options, and choices that hide variables") {
  CHECK(calls_of({"t = 2", "trsm(A[0,0], A[t,0], side=word, trans=t, priority=t*p, place=A[1,1])"}) ==
        Calls{"trsm(A[0,0], A[2,0], side=1, trans=1) priority 6 at A[1,1]"});
  CHECK(calls_of({"gather(A[1..A.tile_rows, 2], v[0])", "gather(A[3..1, 0], v[0])", "gather(A, v[0])"}) ==
        Calls{"gather(A[1..4,2], v[0,0])", "gather(A[3..3,0], v[0,0])", "gather(A[0..4,0..3], v[0,0])"});
  CHECK(calls_of({"x = 4", "scal(alpha=1/x + 2j, X=A[0,0])", "tag(A[0,0], 1e3, note='a b')",
                  "copy(A[0,0], A[1,0])", "copy(A)", "fence()"}) ==
        Calls{"scal(A[0,0], alpha=0.25+2j)", "tag(A[0,0], n=1000, note=a b)", "copy(A[0,0], A[1,0])",
              "copy(A)", "fence"});
}

TEST_CASE("an inner loop of one regular call is a range, and makes the calls that it would otherwise") {
  const auto run = [](const std::string& loop, const std::string& call, bool hindered) {
    return record("arrays: {A: {rows: 100, cols: 100, tile: 1}}\nsteps: [{for: k in 1..3, do: [{for: i in " +
                  loop + ", do: ['" + call + "'" + (hindered ? ", x = 1" : "") + "]}]}]");
  };
  const std::vector<std::tuple<std::string, std::string, int>> cases = {
      {"k..40", "trsm(A[k,k], A[i,k], priority=k)", 2},
      {"40..k by -2", "trsm(A[2*i+k,99-i], A[k*i,i], place=A[-(k-i),A.tile_cols-1])", 2},
      {"0..30", "scal(A[i,k], alpha=1/k)", 2},
      {"0..30", "scal(A[i,k], alpha=i)", 0},
      {"0..30", "scal(A[i,k], priority=i)", 0},
      {"0..30", "potrf(A[i%7,k])", 0},
      {"0..30", "potrf(A[i*i//10,k])", 0},
      {"0..30", "gather(A[i..i+2,0], A[i,k])", 0},
      {"0..102", "potrf(A[i,k])", 0}};
  for (const auto& [loop, call, ranges] : cases) {
    CAPTURE(loop, call);
    const Recording ranged = run(loop, call, false), plain = run(loop, call, true);
    CHECK(ranged.error.empty());
    CHECK(ranged.ranges == ranges);
    CHECK(plain.ranges == 0);
    CHECK(ranged.calls == plain.calls);
  }
}

TEST_CASE("a bad step is refused with its line") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"potrff(A[0,0])", "did you mean 'potrf'?"},
      {"potrf(A)", "takes tiles"},
      {"norm(A[0,0])", "whole arrays"},
      {"potrf(A[0,0], A[1,1])", "too many arguments"},
      {"trsm(A[0,0])", "B is missing"},
      {"potrf(A[0..2,0])", "one tile"},
      {"scal(A[0,0], alpa=2)", "did you mean 'alpha'?"},
      {"trsm(A[0,0], A[1,0], side=up)", "one of left, right"},
      {"scal(A[0,0], alpha='x')", "must be a number"},
      {"potrf(A[0])", "two indices"},
      {"potrf(A[p/2,0])", "// divides"},
      {"potrf(p[0,0])", "not an array"},
      {"x = potrf(A[0,0])", "has no result"},
      {"p = 1", "is a parameter"},
      {"1 + 1", "does nothing"},
      {"swap(A)", "two variables"},
      {"save(A, 'x_{q}.npy')", "unknown name 'q'"},
      {"save(A, x.npy)", "needs quotes"},
      {"{for: i in 0..2 by p-3, do: []}", "step of zero"},
      {"{for: p in 0..2, do: []}", "already in use"},
      {"{for: i in 0..2, do: [i = 1]}", "loop's variable"},
      {"{for: i in 0..0, do: [x = typo]}", "unknown name 'typo'"},
      {"{for: i in 0..2, do: [], else: [x = 1]}", "'else' belongs"},
      {"{repeat: 2, do: [], until: 1, every: 0}", "at least 1"},
      {"{if: word, do: []}", "a condition must be"}};
  for (const auto& [step, cause] : cases)
    CHECK_THAT(error_of({step}), ContainsSubstring("f.yaml:4: ") && ContainsSubstring(cause));
}

TEST_CASE("an error inside loops gives their values") {
  CHECK(error_of({"for: k in 0..3\n  do:\n  - for: i in 5..9\n    do:\n    - x = 1 // (k*i - 6)"}) ==
        "f.yaml:8 (k=1, i=6): division by zero in 1 // 0");
}

TEST_CASE("a loop may read what an earlier iteration assigned") {
  CHECK(succeed(with_steps(
                    {"{for: i in 0..3, do: [{if: i > 0, do: [d = i - old], else: [first = i]}, old = i]}"}))
            .scalars == std::map<std::string, std::string>{{"d", "1"}, {"first", "0"}, {"old", "2"}});
}

TEST_CASE("repeat tests every so often, and fails at its limit") {
  const std::string every = "{repeat: 5, do: [n = n + 1], every: 2, until: norm(A) < 1}";
  CHECK(succeed(with_steps({"n = 0", every}), {.norms = {3, 0.5}}).scalars["n"] == "4");
  CHECK(succeed(with_steps({"n = 0", every}), {.norms = {3, 2, 0.5}}).scalars["n"] == "5");
  const Recording stuck =
      record(with_steps({"{repeat: 2, do: [r = norm(A)], until: r < 1}"}), {.norms = {3, 2}});
  CHECK_THAT(stuck.error, ContainsSubstring("f.yaml:4: 'r < 1' is still false after 2 iterations (r=2)"));
}

TEST_CASE("save spells its path from the workflow's directory") {
  const std::string yaml =
      "params: {workflow_directory: /d, input: a.npy}\narrays: {A: {file: input}}\n"
      "steps: [{for: f in 1..3, do: ['save(A, \"x_{f*2:03}{{}}.npy\")']}]\noutputs: {A: /e/b.npy}";
  CHECK(succeed(yaml).calls ==
        Calls{"load /d/a.npy", "save A /d/x_002{}.npy", "save A /d/x_004{}.npy", "save A /e/b.npy"});
}

TEST_CASE("a hot loop publishes its scalars seldom, and their last values always") {
  Recording recording = succeed(with_steps({"s = 0", "{for: i in 0..1e5, do: [s = s + i]}"}));
  CHECK(recording.scalars["s"] == "4999950000");
  CHECK(recording.reports < 1000);
}

TEST_CASE("steering changes a parameter from one iteration on") {
  const std::string yaml =
      with_steps({"{for: i in 0..3, do: [{for: j in 0..1, do: ['scal(v[i], alpha=2*p)']}]}"});
  CHECK(succeed(yaml, {.steer_at = 3, .steering = {{"p", "0.25"}}}).calls ==
        Calls{"scal(v[0,0], alpha=6)", "scal(v[1,0], alpha=6)", "scal(v[2,0], alpha=0.5)"});
  CHECK(succeed(with_steps({"n = 0", "{repeat: p, do: [n = n + 1]}"}),
                {.steer_at = 3, .steering = {{"p", "7"}}})
            .scalars["n"] == "7");
}

TEST_CASE("steering refuses what would fail the job") {
  const std::string yaml =
      "params: {n: 4, m: 1, omega: 1, s: left}\narrays: {A: {rows: n}}\n"
      "steps: ['scal(A[m], omega)', 'trsm(A[0], A[1], side=s)']";
  CHECK(steering_objection(yaml, "omega", "1.5").empty());
  CHECK(steering_objection(yaml, "s", "right").empty());
  CHECK_THAT(steering_objection(yaml, "omga", "1"), ContainsSubstring("did you mean 'omega'?"));
  CHECK_THAT(steering_objection(yaml, "omega", "fast"), ContainsSubstring("must be a number"));
  CHECK_THAT(steering_objection(yaml, "m", "0.5"), ContainsSubstring("must be an integer"));
  CHECK_THAT(steering_objection(yaml, "s", "up"), ContainsSubstring("one of left, right"));
  CHECK_THAT(steering_objection(yaml, "n", "8"), ContainsSubstring("cannot change"));
}

TEST_CASE("endless loops can be cancelled, and surveys cut them short") {
  for (const std::string& step :
       {nest(1, "0..10**18", ""), nest(32, "0..10**18", "x = 1"), std::string("{repeat: 1e18, do: []}")}) {
    CHECK(succeed(with_steps({step}), {.breaths = 3}).cancelled);
    CHECK(succeed(with_steps({step}), {.survey = true, .breaths = 3}).inexact);
  }
  CHECK(record(with_steps({nest(33, "0..1", "")})).limit);
}

TEST_CASE("a survey does not fail on what only the job can know") {
  const auto survey = [](const std::vector<std::string>& steps) {
    return succeed(with_steps(steps), {.survey = true, .breaths = 20});
  };
  const Recording exact = survey({"r = norm(A)", "scal(A[0,0], alpha=1/r)", "C = A + log(r)"});
  CHECK(exact.calls == Calls{"norm(A)", "scal(A[0,0])", "add(A, 1)"});
  CHECK(!exact.inexact);
  const Recording both =
      survey({"{if: norm(v) > 1, do: [free(A), x = 1/0], else: ['potrf(A[0,0])']}", "potrf(A[1,1])"});
  CHECK(both.calls == Calls{"norm(v)", "potrf(A[0,0])", "potrf(A[1,1])"});
  CHECK(both.inexact);
  CHECK(survey({"{if: norm(A) > 1 and p < 0, do: [copy(B)]}"}).calls == Calls{"norm(A)"});
  CHECK(survey({"{if: norm(A) > 1, do: ['potrf(v[4])', 'potrf(v[3])']}"}).calls ==
        Calls{"norm(A)", "potrf(v[3,0])"});
  CHECK(survey({"n = 3", "{repeat: 9, do: ['potrf(v[n])', n = n + 1], until: norm(A) < 1}"}).calls ==
        Calls{"potrf(v[3,0])", "norm(A)", "norm(A)"});
  CHECK(survey({"{repeat: 9, do: [r = norm(A)], until: r < 0}"}).calls.size() == 2);
  CHECK(survey({"{for: i in 0..floor(norm(A)), do: [copy(B), 'potrf(v[i])']}"}).calls ==
        Calls{"norm(A)", "copy(B)", "copy(B)"});
  CHECK(survey({"C = slice(A, lu(B).sign)", "x = norm(C)/C.rows", "potrf(C[0,0])"}).inexact);
  CHECK(survey({"s = 1", "{for: i in 0..10**9, do: [s = 0, {if: i == 10**8, do: [C = copy(A)]}]}",
                "x = norm(C)/s"})
            .inexact);
}

TEST_CASE("streamed tasks come between the steps and the outputs") {
  const std::string yaml = with_steps({"potrf(A[0,0])"}, "A: {keep: a}");
  const std::string good =
      R"(tasks { kernel: "trsm" priority: 2 tiles { array: "A" } tiles { array: "B" row: 1 }
                                      scalars { key: "side" value { text: "right" } } })";
  const Recording recording = succeed(yaml, {.batches = {good}});
  CHECK(recording.calls == Calls{"potrf(A[0,0])", "trsm(A[0,0], B[1,0], side=1) priority 2", "output A"});
  CHECK(recording.written == "k");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"(kernel: "potrff")", "did you mean 'potrf'?"},
      {R"(kernel: "potrf")", "0 tile arguments"},
      {R"(kernel: "potrf" tiles { array: "Z" })", "unknown array 'Z'"},
      {R"(kernel: "potrf" tiles { array: "A" rows: 2 })", "one tile"},
      {R"(kernel: "scal" tiles { array: "A" } scalars { key: "alpa" value { real: 1 } })",
       "did you mean 'alpha'?"}};
  for (const auto& [task, cause] : cases) {
    CHECK_THAT(record(yaml, {.batches = {good, "tasks {" + task + "}"}}).error,
               ContainsSubstring("task 2 of the stream: ") && ContainsSubstring(cause));
  }
}

}  // namespace
}  // namespace tileyard
