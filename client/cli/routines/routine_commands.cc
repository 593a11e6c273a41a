// The routines that have a command of their own.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "client/cli/jobs/sparse_input.h"
#include "client/cli/routines/call_command.h"
#include "client/cli/routines/routine_call.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"

namespace tileyard {
namespace {

// Runs a call that may have been told that its matrix is positive definite, and says what to do if it is not.
Report run_assuming(RoutineCall& call, const std::string& remedy) {
  try {
    return call.run();
  } catch (Failure& failure) {
    if (failure.reason == "not_positive_definite" || failure.not_symmetric) failure.remedy = remedy;
    throw;
  }
}

void pass_assumption(RoutineCall& call) { call.pass_choice("--assume", {"gen", "pos"}); }

void pass_overwrite(RoutineCall& call, const Arguments& arguments) {
  if (arguments.has("--overwrite")) call.pass("overwrite", "true");
}

// LU finds its pivots fastest where whole tile columns lie on one agent.
void lay_out_for_lu(v1::ArraySource& source) {
  if (!source.file().empty()) source.set_distribution("column_cyclic");
}

// A routine that takes these operands, and whose result is an array.
auto plain(const std::string& routine, const std::vector<std::string>& operands) {
  return [=](const Arguments& arguments) {
    RoutineCall call(arguments, routine, "X");
    for (const std::string& operand : operands) call.pass_operand(operand);
    if (arguments.has("--conjugate")) call.pass("conjugate", "true");
    pass_assumption(call);
    call.send("X", "--output");
    return run_assuming(call, arguments.has("--assume") ? "Leave out --assume pos to use LU." : "");
  };
}

Report matmul(const Arguments& arguments) {
  RoutineCall call(arguments, "matmul", "X");
  const bool sparse = choose_sparse(call.pass_operand("A"), arguments, true, "a sparse product");
  v1::ArraySource& b = call.pass_operand("B");
  // A kept A may be sparse itself.
  if (!sparse && !arguments.has("--sparse"))
    choose_sparse(b, arguments, !is_kept(arguments.text("A")), "a sparse product");
  if (arguments.has("--trans-a")) call.pass("trans_a", arguments.choice("--trans-a", {"n", "t", "c"}));
  if (arguments.has("--trans-b")) call.pass("trans_b", arguments.choice("--trans-b", {"n", "t", "c"}));
  call.send("X", "--output");
  return call.run();
}

Report cholesky(const Arguments& arguments) {
  RoutineCall call(arguments, arguments.has("--factorization") ? "cho_factor" : "cholesky", "L");
  if (choose_sparse(call.pass_operand("A"), arguments, false, "") && !arguments.has("--factorization")) {
    throw bad_input("a sparse factor is that of a reordered matrix: keep it with --factorization -o @NAME");
  }
  pass_overwrite(call, arguments);
  if (arguments.has("--factorization")) {
    call.keep_record("-o FILE alone");
  } else {
    call.send("L", "--output");
  }
  return run_assuming(call, "Use 'tileyard lu' for a general matrix.");
}

Report solve(const Arguments& arguments) {
  RoutineCall call(arguments, "solve", "X");
  v1::ArraySource& a = call.pass_operand("A");
  const bool positive = arguments.text("--assume") == "pos";
  const bool sparse = choose_sparse(a, arguments, positive && !arguments.has("--refine"), "sparse Cholesky");
  if (!positive && !sparse) lay_out_for_lu(a);
  call.pass_operand("B");
  pass_assumption(call);
  call.pass_choice("--trans", {"n", "t", "c"});
  if (arguments.has("--refine")) call.pass("refine", "true");
  pass_overwrite(call, arguments);
  if (!arguments.has("--overwrite")) call.preserve_inputs();  // the residual needs A
  call.send("X", "--output");
  return run_assuming(call, arguments.has("--sparse")
                                ? "Leave out --sparse and --assume pos to solve it by LU."
                                : "Leave out --assume pos to solve it by LU.");
}

Report lu(const Arguments& arguments) {
  RoutineCall call(arguments, "lu", "F");
  lay_out_for_lu(call.pass_operand("A"));
  pass_overwrite(call, arguments);
  if (arguments.has("--no-pivot")) call.pass("pivot", "false");
  call.keep_record("--lu FILE and --pivots FILE");
  call.send("F.LU", "--lu");
  call.send("F.pivots", "--pivots");
  if (!call.has_outputs())
    throw bad_input("lu needs somewhere to put its result: give -o @NAME, --lu or --pivots");
  return call.run();
}

Report qr(const Arguments& arguments) {
  RoutineCall call(arguments, "qr", "F");
  call.pass_operand("A");
  pass_overwrite(call, arguments);
  call.keep_record("--q FILE and --r FILE");
  if (arguments.has("--q")) call.then("Q = form_q(F)");
  call.send("Q", "--q");
  call.send("F.R", "--r");
  if (!call.has_outputs()) throw bad_input("qr needs somewhere to put its result: give -o @NAME, --q or --r");
  return call.run();
}

Report logdet(const Arguments& arguments) {
  RoutineCall call(arguments, "logdet", "F");
  choose_sparse(call.pass_operand("A"), arguments, arguments.text("--assume") == "pos", "sparse Cholesky");
  pass_assumption(call);
  call.then("sign = F.sign");
  call.then("logdet = F.logdet");
  return run_assuming(call, "Leave out --assume pos to use LU.");
}

// A routine whose result is one number, under the routine's own name.
auto measure(const std::string& routine) {
  return [=](const Arguments& arguments) {
    RoutineCall call(arguments, routine, routine);
    call.pass_operand("A");
    call.pass_choice("--ord", {"fro", "one", "inf", "max"});
    pass_assumption(call);
    return run_assuming(call, "Leave out --assume pos to use LU.");
  };
}

auto spectrum(const std::string& routine, const std::vector<std::string>& vectors) {
  return [=](const Arguments& arguments) {
    RoutineCall call(arguments, routine, "F");
    call.pass_operand("A");
    if (const auto k = arguments.integer("--k", 1)) call.pass("k", absl::StrCat(*k));
    call.pass_number("--tol");
    call.pass_choice("--which", {"largest", "smallest", "magnitude"});
    if (const auto most = arguments.integer("--max-iterations", 1))
      call.pass("max_iterations", absl::StrCat(*most));
    call.keep_record("--values FILE and --" + vectors.front() + " FILE");
    for (const std::string& field : vectors) call.send("F." + field, "--" + field);
    for (const std::string field : {"values", "residuals"}) {
      call.send("F." + field, "--" + field);
      call.print("F." + field);
    }
    return call.run();
  };
}

// One number, numbers with commas between them, or an operand.
void pass_length(RoutineCall& call, const Arguments& arguments) {
  const std::string text = arguments.text("--length");
  v1::ArraySource lengths;
  lengths.set_label("--length");
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    double length = 0;
    if (!absl::SimpleAtod(part, &length)) {
      call.pass_source("lengths", source_of(text), "length");
      return;
    }
    lengths.mutable_data()->add_values(length);
  }
  lengths.mutable_data()->add_shape(lengths.data().values_size());
  if (lengths.data().values_size() == 1) {
    call.pass_number("--length");
  } else {
    call.pass_source("lengths", lengths, "length");
  }
}

Report pairwise(const Arguments& arguments) {
  RoutineCall call(arguments, "pairwise", "K");
  call.pass_source("X", source_of(arguments.text("X")));
  if (arguments.has("Y")) call.pass_source("Y", source_of(arguments.text("Y")));
  call.pass_choice("--kernel", {"distance", "squared_exponential", "matern"});
  call.pass_choice("--metric", {"euclidean", "great_circle"});
  if (arguments.has("--nu") && arguments.text("--kernel") != "matern")
    throw bad_input("only --kernel matern has a smoothness: choose that kernel, or leave out --nu");
  for (const char* option : {"--nu", "--variance", "--nugget"}) call.pass_number(option);
  if (arguments.has("--length")) pass_length(call, arguments);
  if (const auto tile = arguments.integer("--tile", 1)) call.pass("tile", absl::StrCat(*tile));
  call.send("K", "--output");
  return call.run();
}

Option operand(const std::string& name, const std::string& what) {
  return {name, "", what + ": a file, or @name.", Option::required};
}

Option output(const std::string& name) {
  return {"-o,--output", name, "The result: a file, or @name.", Option::required};
}

Option part(const std::string& option, const std::string& what) {
  return {option, "FILE", what + ": a file, or @name."};
}

}  // namespace

CommandGroup routine_commands() {
  const Option a = operand("A", "The matrix");
  const Option factored = operand("A", "The matrix, or a kept factorisation of it");
  const Option sides = operand("B", "A vector, or one right-hand side in each column");
  const Option record{"-o,--output", "@NAME", "Keep all parts of the result in the cluster."};
  const Option assume{"--assume", "gen|pos", "pos if A is symmetric positive definite. Default: gen."};
  const Option overwrite{"--overwrite", "", "Reuse the memory of A. A kept A is gone afterwards."};
  const Options iteration = {
      {"-k,--k", "K", "How many. Default: 6."},
      {"--tol", "T", "Of each residual, relative to its value. Default: working precision."},
      {"--max-iterations", "N", "Default: 300."},
      record,
      part("--values", "The values"),
      part("--residuals", "The residual of each")};
  std::vector<Command> commands = {
      {"solve",
       "Solve A X = B, and report the scaled residual.",
       {factored,
        sides,
        output("X"),
        assume,
        {"--refine", "", "Factor in single precision, and refine to double."},
        {"--trans", "n|t|c", "Solve with A, its transpose or its conjugate transpose."},
        overwrite},
       {"solve A.mtx b.npy -o x.npy", "solve K.mtx b.npy --assume pos --agents 3 -o x.npy",
        "solve @F B.csv -o X.csv"},
       solve},
      {"lstsq",
       "Least squares for a tall A; the solution of least norm for a wide one.",
       {a, sides, output("X")},
       {"lstsq design.csv y.csv -o beta.csv"},
       plain("lstsq", {"A", "B"})},
      {"cholesky",
       "The lower Cholesky factor, with zeros above the diagonal.",
       {a,
        output("L"),
        {"--factorization", "", "Keep it as a factorisation, which solve takes for A."},
        overwrite},
       {"cholesky K.npy -o L.npy", "cholesky @K --factorization --overwrite -o @F"},
       cholesky},
      {"lu",
       "LU factorisation with partial pivoting.",
       {a,
        record,
        part("--lu", "L and U in one matrix"),
        part("--pivots", "The row swaps"),
        {"--no-pivot", "", "Do not pivot. It fails if that makes the factors inaccurate."},
        overwrite},
       {"lu A.npy -o @F", "lu A.npy --lu LU.npy --pivots pivots.npy"},
       lu},
      {"qr",
       "QR factorisation.",
       {a, record, part("--q", "Q, with orthonormal columns"), part("--r", "The upper triangle R"),
        overwrite},
       {"qr A.npy --q Q.npy --r R.npy"},
       qr},
      {"matmul",
       "The product A B.",
       {a,
        operand("B", "A matrix or a vector"),
        output("C"),
        {"--trans-a", "n|t|c", "Use A, its transpose or its conjugate transpose."},
        {"--trans-b", "n|t|c", "The same for B."}},
       {"matmul A.npy B.npy -o C.npy", "matmul @A @A --trans-a t -o @G"},
       matmul},
      {"inverse",
       "The inverse.",
       {factored, output("X"), assume},
       {"inverse A.npy -o X.npy"},
       plain("inverse", {"A"})},
      {"logdet",
       "The determinant's sign and the logarithm of its size.",
       {factored, assume},
       {"logdet K.npy --assume pos"},
       logdet},
      {"cond",
       "An estimate of the condition number, in the 1-norm.",
       {factored, assume},
       {"cond A.mtx"},
       measure("cond")},
      {"norm",
       "A norm.",
       {a, {"--ord", "ORD", "fro, one, inf or max. Default: fro."}},
       {"norm @A --ord inf"},
       measure("norm")},
      {"transpose",
       "The transpose.",
       {a, output("B"), {"--conjugate", "", "Conjugate it too."}},
       {"transpose A.npy -o At.npy"},
       plain("transpose", {"A"})},
      {"eigsh",
       "k eigenpairs at one end of the spectrum of a symmetric matrix.",
       Options{a, {"--which", "END", "largest, smallest or magnitude. Default: largest."}} + iteration +
           Options{part("--vectors", "The eigenvectors, in columns")},
       {"eigsh K.mtx -k 4", "eigsh @K -k 10 --which smallest --values w.npy --vectors V.npy"},
       spectrum("eigsh", {"vectors"})},
      {"svds",
       "The k largest singular triplets.",
       Options{a} + iteration +
           Options{part("--left", "The left vectors"), part("--right", "The right vectors")},
       {"svds data.csv -k 3 --values s.npy --left U.npy --right V.npy"},
       spectrum("svds", {"left", "right"})},
      {"pairwise",
       "A matrix of distances or covariances between points.",
       {operand("X", "One point in each row"),
        {"Y", "", "Other points. Without them the result is symmetric."},
        output("K"),
        {"--kernel", "KERNEL", "distance, squared_exponential or matern."},
        {"--nu", "NU", "The smoothness of matern. Default: 1.5."},
        {"--length", "L", "One length, one for each dimension as in 1,2.5, or a vector's file. Default: 1."},
        {"--variance", "V", "Default: 1."},
        {"--nugget", "N", "Added to the diagonal; not with Y. Default: 0."},
        {"--metric", "METRIC", "euclidean or great_circle. Default: euclidean."}},
       {"pairwise points.csv --kernel matern --nu 2.5 --length 0.3 --nugget 1e-2 -o @K"},
       pairwise},
      call_command()};
  for (Command& command : commands) {
    for (const char* name : {"solve", "cholesky", "matmul", "logdet"}) {
      if (command.name == name) command.options = command.options + sparsity_options();
    }
    command.options = command.options + RoutineCall::options();
  }
  return {"Linear algebra", commands};
}

}  // namespace tileyard
