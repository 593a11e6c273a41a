#include "client/cli/commands/benchmarks.h"

#include <algorithm>
#include <array>

#include "client/cli/signatures/signatures.h"
#include "client/cli/terminal/failure.h"

namespace tileyard {
namespace {

struct Size {
  std::int64_t n;
  // 0 for the default.
  std::int64_t tile;

  double cubed() const { return static_cast<double>(n) * static_cast<double>(n) * static_cast<double>(n); }

  v1::ArraySource vector(std::int64_t rows, int seed) const {
    v1::ArraySource source;
    source.set_rows(absl::StrCat(rows));
    source.set_fill("normal");
    source.set_seed(absl::StrCat(seed));
    if (tile > 0) source.set_tile(absl::StrCat(tile));
    return source;
  }
  v1::ArraySource matrix(const char* fill, int seed, const char* structure = "",
                         std::string_view distribution = "") const {
    v1::ArraySource source = vector(n, seed);
    source.set_cols(absl::StrCat(n));
    source.set_fill(fill);
    source.set_structure(structure);
    source.set_distribution(distribution);
    return source;
  }
  // The matrix, a probe vector x, and y = A x.
  BenchmarkStage with_probe(const v1::ArraySource& a) const {
    return {
        .generated = {{"A", a}, {"x", vector(n, 2)}}, .steps = {"y = matmul(A, x)"}, .kept = {"A", "x", "y"}};
  }
};

constexpr double kTolerance = 1e-12;
constexpr const char* kDistanceFromY = "residual = norm(subtract(z, y)) / norm(y)";
// Of a solution X of A X = y. Unlike the distance from x, it does not grow with the condition number.
constexpr const char* kBackwardError = "residual = norm(subtract(matmul(A, X), y)) / (norm(A) * norm(X))";

Benchmark cholesky_benchmark(const Size& size, const Arguments& /*arguments*/) {
  return {size.with_probe(size.matrix("spd", 1, "symmetric")),
          {.consumed = {"A"}, .steps = {"L = cholesky(A, overwrite=true, check=false)"}, .kept = {"L"}},
          {.used = {"L", "x", "y"}, .steps = {"z = matmul(L, matmul(L, x, trans_a=t))", kDistanceFromY}},
          kTolerance,
          size.cubed() / 3};
}

Benchmark lu_benchmark(const Size& size, const Arguments& /*arguments*/) {
  const v1::ArraySource a = size.matrix("random", 1);
  return {size.with_probe(a),
          {.consumed = {"A"}, .steps = {"F = lu(A, overwrite=true, check=false)"}, .kept = {"F"}},
          {.generated = {{"A", a}},
           .used = {"F", "y"},
           .steps = {"X = solve(F, y, check=false)", kBackwardError}},
          kTolerance,
          2 * size.cubed() / 3};
}

// The matrix is well conditioned, as refinement needs, but is solved as a general one.
Benchmark solve_benchmark(const Size& size, const Arguments& arguments) {
  const v1::ArraySource a = size.matrix("spd", 1);
  const char* how = arguments.has("--refine") ? "refine=true" : "overwrite=true";
  return {size.with_probe(a),
          {.used = {"y"},
           .consumed = {"A"},
           .steps = {absl::StrCat("X = solve(A, y, check=false, residual=false, ", how, ")")},
           .kept = {"X"}},
          {.generated = {{"A", a}}, .used = {"X", "y"}, .steps = {kBackwardError}},
          kTolerance,
          2 * size.cubed() / 3};
}

Benchmark gemm(const Size& size, const Arguments& /*arguments*/) {
  return {{.generated = {{"A", size.matrix("random", 1)},
                         {"B", size.matrix("random", 3)},
                         {"x", size.vector(size.n, 2)}},
           .steps = {"y = matmul(A, matmul(B, x))"},
           .kept = {"A", "B", "x", "y"}},
          {.used = {"A", "B"}, .steps = {"C = matmul(A, B)"}, .kept = {"C"}},
          {.used = {"C", "x", "y"}, .steps = {"z = matmul(C, x)", kDistanceFromY}},
          // Entries of one sign cancel in the product with x, which costs digits.
          kTolerance * 100,
          2 * size.cubed()};
}

Benchmark qr_benchmark(const Size& size, const Arguments& arguments) {
  const std::int64_t cols = arguments.integer("--cols", 1, size.n).value_or(size.n);
  v1::ArraySource a = size.matrix("random", 1);
  a.set_cols(absl::StrCat(cols));
  BenchmarkStage setup = size.with_probe(a);
  setup.generated["x"] = size.vector(cols, 2);
  const auto m = static_cast<double>(size.n);
  const auto n = static_cast<double>(cols);
  return {setup,
          {.consumed = {"A"}, .steps = {"F = qr(A, overwrite=true)"}, .kept = {"F"}},
          {.used = {"F", "x", "y"},
           .steps = {absl::StrCat("z = slice(apply_q(F, y, trans=t), 0, ", cols, ")"),
                     "residual = norm(subtract(z, matmul(F.R, x))) / norm(y)"}},
          kTolerance * 100,
          2 * m * n * n - 2 * n * n * n / 3};
}

// The reference is the same sweep over one tile, or over a few very large ones, and must match bit for bit.
Benchmark gauss_seidel(const Size& size, const Arguments& arguments) {
  const std::int64_t sweeps = arguments.integer("--sweeps", 1).value_or(10);
  const auto interior = static_cast<double>(std::max<std::int64_t>(size.n - 2, 0));
  v1::ArraySource reference = size.matrix("random", 1);
  reference.set_tile(absl::StrCat(std::min<std::int64_t>(size.n, 8192)));
  return {{.generated = {{"A", size.matrix("random", 1, "", "blocks")}}, .kept = {"A"}},
          {.used = {"A"}, .steps = {absl::StrCat("gauss_seidel(A, sweeps=", sweeps, ")")}},
          {.generated = {{"V", reference}},
           .used = {"A"},
           .steps = {absl::StrCat("gauss_seidel(V, sweeps=", sweeps, ")"), "V = subtract(A, V)", "V = abs(V)",
                     "V = multiply(V, 1e308)", "V = minimum(V, 1)", "residual = sum(V)"}},
          0,
          4 * interior * interior * static_cast<double>(sweeps)};
}

Benchmark empty_cholesky(const Size& size, const Arguments& /*arguments*/) {
  if (size.tile > 1) throw bad_input("each tile of empty-cholesky is one counter, so leave out --tile");
  return {{.generated = {{"A", Size{size.n, 1}.matrix("zeros", 0, "lower")}}, .kept = {"A"}},
          {.used = {"A"}, .steps = {"empty_cholesky(A)"}},
          {.used = {"A"}, .steps = {"residual = empty_cholesky_errors(A)"}}};
}

// N is the table's logarithm.
Benchmark gups(const Size& size, const Arguments& arguments) {
  constexpr std::int64_t kLargestLogarithm = 40;
  if (size.n > kLargestLogarithm)
    throw bad_input("the table of gups has 2^N entries, so give --n from 1 to ", kLargestLogarithm);
  if ((size.tile & (size.tile - 1)) != 0) throw bad_input("the --tile of gups must be a power of two");
  const std::int64_t entries = std::int64_t{1} << size.n;
  v1::ArraySource table;
  table.set_rows(absl::StrCat(entries));
  table.set_cols("1");
  table.set_type("int64");
  table.set_distribution("row_cyclic");
  table.set_tile(
      absl::StrCat(size.tile > 0 ? size.tile : std::clamp<std::int64_t>(entries / 64, 1, 1 << 22)));
  return {
      .setup = {.generated = {{"A", table}}, .kept = {"A"}},
      .timed = {.used = {"A"}, .steps = {arguments.has("--deferred") ? "gups(A, deferred=true)" : "gups(A)"}},
      .check = {.used = {"A"}, .steps = {"residual = gups_undo(A)"}},
      .updates = 4 * entries};
}

struct Entry {
  const char* name;
  Benchmark (*make)(const Size&, const Arguments&);
  // The option that it alone takes, if any.
  const char* option = "";
};

constexpr std::array<Entry, 8> kEntries = {{{"cholesky", cholesky_benchmark},
                                            {"lu", lu_benchmark},
                                            {"gemm", gemm},
                                            {"qr", qr_benchmark, "--cols"},
                                            {"solve", solve_benchmark, "--refine"},
                                            {"gauss-seidel", gauss_seidel, "--sweeps"},
                                            {"empty-cholesky", empty_cholesky},
                                            {"gups", gups, "--deferred"}}};

}  // namespace

std::vector<std::string> Benchmark::names() {
  std::vector<std::string> all;
  all.reserve(kEntries.size());
  for (const Entry& entry : kEntries) all.emplace_back(entry.name);
  return all;
}

Benchmark Benchmark::from(const Arguments& arguments) {
  const std::string name = arguments.choice("JOB", names());
  for (const Entry& entry : kEntries) {
    if (entry.name != name && arguments.has(entry.option))
      throw bad_input(entry.option, " is only for ", entry.name);
  }
  const Size size{arguments.integer("--n", 1).value_or(1), arguments.integer("--tile", 1).value_or(0)};
  return std::ranges::find(kEntries, name, &Entry::name)->make(size, arguments);
}

}  // namespace tileyard
