#include "core/workflow/workflow_file.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <random>

#include "tests/unit/core/workflow/expectations.h"

namespace tileyard {
namespace {

constexpr const char* kSample = R"y(# A comment.
params: {n: 4, tol: 1e-6, on: no}
arrays:
  A: &square {rows: n, cols: n, tile: 2, fill: spd}
  B: {<<: *square, fill: ones}
  C: {data: [[1, 2], [3, 4j]]}
steps:
  - for: k in 0..A.tile_rows  # another
    do:
      - potrf(A[k,k])
      - if: k > 0
        do: ["copy(A[k,k], B[k,k])"]
outputs: {B: {keep: b}}
)y";

TEST_CASE("scalars stay text, and steps know their lines") {
  const v1::Workflow workflow = parse_workflow(kSample, "f.yaml").value();
  CHECK(workflow.params().at("tol") == "1e-6");
  CHECK(workflow.params().at("on") == "no");
  CHECK(workflow.arrays().at("B").rows() == "n");
  CHECK(workflow.arrays().at("B").fill() == "ones");
  CHECK(workflow.arrays().at("B").line() == 5);
  CHECK(workflow.steps(0).do_(0).line() == 10);
}

TEST_CASE("a BOM, CRLF and JSON mean the same") {
  const Calls expected = {"constant of 64 bytes", "potrf(A[0,0])", "potrf(A[1,1])", "copy(A[1,1], B[1,1])",
                          "output B"};
  CHECK(succeed(kSample).calls == expected);
  CHECK(succeed("\xef\xbb\xbf" + absl::StrReplaceAll(kSample, {{"\n", "\r\n"}})).calls == expected);
  CHECK(
      succeed(
          "{\n\t\"arrays\":{\"A\":{\"rows\":4,\"tileWidth\":1}},\n\t\"steps\":[{\"call\":\"potrf(A[0])\"}]}")
          .calls == Calls{"potrf(A[0,0])"});
}

TEST_CASE("a lone CR ends a line, and JSON may escape any character") {
  CHECK(succeed(absl::StrReplaceAll(kSample, {{"\n", "\r"}})).calls == succeed(kSample).calls);
  const v1::Workflow workflow =
      parse_workflow(R"({"params": {"a": "\ud83d\ude00\u00e9\/", "b": "\\ud83d\\ude00"}})", "f.json").value();
  CHECK(workflow.params().at("a") == "\U0001f600\u00e9/");
  CHECK(workflow.params().at("b") == R"(\ud83d\ude00)");
}

TEST_CASE("JSON's escapes count after a byte order mark, and not in YAML's bare text") {
  CHECK(parse_workflow("\uFEFF"
                       R"({"params": {"a": "\ud83d\ude00"}})",
                       "f.json")
            ->params()
            .at("a") == "\U0001f600");
  CHECK(parse_workflow(R"(params: {a: \ud83d\ude00})", "f.yaml")->params().at("a") == R"(\ud83d\ude00)");
}

TEST_CASE("a comment may be in an 8-bit code page, and a file in UTF-16") {
  CHECK(succeed(std::string("# caf\xe9\n") + kSample).calls == succeed(kSample).calls);
  std::string utf16 = "\xff\xfe";
  for (const char c : absl::StrReplaceAll(kSample, {{"\n", "\r\n"}})) utf16 += {c, '\0'};
  CHECK(succeed(utf16).calls == succeed(kSample).calls);
}

TEST_CASE("integers that a double would round stay exact") {
  const std::int64_t exact = (std::int64_t{1} << 53) + 1;
  for (const char* data : {"[9007199254740993]", "{shape: [1], values: [9007199254740993], type: int64}"}) {
    const v1::Workflow workflow =
        parse_workflow(std::string("arrays: {A: {data: ") + data + "}}", "f.yaml").value();
    const v1::InlineArray& array = workflow.arrays().at("A").data();
    CHECK(array.data() == std::string(reinterpret_cast<const char*>(&exact), sizeof exact));
    CHECK(array.values().empty());
  }
}

TEST_CASE("a bad file names its line and its cause") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"step: []", "did you mean 'steps'?"},
      {"arrays: {A: {row: 4}}", "did you mean 'rows'?"},
      {"params: {}", "already stands on line 1"},
      {"steps: [{for: i in 0..2, doo: []}]", "did you mean 'do'?"},
      {"steps: [{for: i in 0..2}]", "needs 'do:'"},
      {"steps: [swap(A, B)]", "quotes"},
      {"steps: [potrf(A[0,0])]", "quotes"},
      {"steps: [f(alpha: 2)]", "quotes"},
      {"arrays: {A: {rows: min(1, 2)}}", "quotes"},
      {"steps: [{for i in 0..2: []}]", "'for: i in 0..2'"},
      {"steps: {a: b}", "must be a list"},
      {"steps: &s [*s]", "inside its own anchor"},
      {"steps: [caf\xe9()]", "UTF-8"},
      {"name:\u00a0 a\n  steps: []", "no-break spaces"},
      {"// note\n{\n \"steps\": []\n}", "start comments with #"},
      {"--- {}", "second document"},
      {"arrays: {A: {rows: 2, fill: one}}", "did you mean 'ones'?"},
      {"arrays: {A: {rows: 2, type: float46}}", "unknown type"},
      {"arrays: {A: {rows: 2, file: a.npy}}", "exactly one"},
      {"arrays: {A: {rows: -2}}", "negative"},
      {"arrays: {A: {rows: B.rows}, B: {rows: A.rows}}", "depend on itself"},
      {"arrays: {A: {rows: 2, grid: 2}}", "2x3"},
      {"arrays: {A: {data: [[1], [2, 3]]}}", "every row"},
      {"arrays: {A: {data: {shape: [3], values: [1]}}}", "does not match"},
      {"arrays: {n: {rows: 1}}", "both a parameter and an array"},
      {"arrays: {A: {data: {shape: [1], type: int32, values: [0.5]}}}", "does not fit int32"}};
  for (const auto& [line, cause] : cases) {
    CHECK_THAT(record("params: {n: 1}\n" + line).error,
               ContainsSubstring("f.yaml:2: ") && ContainsSubstring(cause));
  }
  CHECK_THAT(record("# nothing\n").error, ContainsSubstring("empty"));
  CHECK_THAT(std::string(read_workflow_file("/").status().message()), ContainsSubstring("cannot be read"));
}

TEST_CASE("size, nesting and aliases are limited") {
  std::string laughs = "a0: &a0 [x = 1]\n";
  for (int i = 1; i < 30; ++i) {
    laughs += absl::StrReplaceAll("aN: &aN [*aM, *aM, *aM]\n",
                                  {{"N", std::to_string(i)}, {"M", std::to_string(i - 1)}});
  }
  CHECK_THAT(record(laughs).error, ContainsSubstring("aliases expand"));
  CHECK_THAT(record("steps: " + std::string(10000, '[') + std::string(10000, ']')).error,
             ContainsSubstring("nested too deeply"));
  CHECK_THAT(record(std::string(3 << 20, '#')).error, ContainsSubstring("at most 2 MiB"));
}

TEST_CASE("parameters are set before paths are resolved") {
  v1::Workflow workflow =
      parse_workflow("params: {n: 1, input: a.npy}\narrays: {A: {file: input}}\noutputs: {A: 'L_{n}{m}.npy'}",
                     "f.yaml")
          .value();
  CHECK(set_parameter(workflow, "n=8").ok());
  CHECK(set_parameter(workflow, "input=/x/a=b.npy").ok());
  CHECK_THAT(std::string(set_parameter(workflow, "inptu=1").message()),
             ContainsSubstring("did you mean 'input'?"));
  CHECK(!set_parameter(workflow, "n").ok());
  REQUIRE(resolve_paths(workflow, "/d").ok());
  CHECK(workflow.arrays().at("A").file() == "/x/a=b.npy");
  CHECK(workflow.outputs().at("A").file() == "/d/L_8{m}.npy");
  CHECK(workflow.params().at("workflow_directory") == "/d");
}

TEST_CASE("a damaged file runs, or gives one line that names it") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  const std::string alphabet = std::string("[]{}:,-?&*!|>'\"#%@\\ \t\r\n\xff") + '\0' + "Ak0.";
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = kSample;
    for (auto edits = 1 + random() % 4; edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 3;
      const std::size_t added = random() % 2;
      text.replace(at, removed, added, alphabet[random() % alphabet.size()]);
    }
    const std::string error = record(text).error;
    INFO(text << "\n" << error);
    REQUIRE((error.empty() || (error.starts_with("f.yaml:") && error.find('\n') == std::string::npos)));
  }
}

}  // namespace
}  // namespace tileyard
