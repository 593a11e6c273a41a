// The commands of the routines that reorder, count or transform an array's elements.
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <tileyard/abi.h>

#include "client/cli/routines/map_reduce_command.h"
#include "client/cli/routines/routine_call.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"

namespace tileyard {
namespace {

void pass_axis(RoutineCall& call, const Arguments& arguments) {
  if (const auto axis = arguments.integer("--axis", -TY_MAX_DIMENSIONS, TY_MAX_DIMENSIONS - 1))
    call.pass("axis", absl::StrCat(*axis));
}

auto along_axis(const std::string& routine) {
  return [=](const Arguments& arguments) {
    RoutineCall call(arguments, routine, "B");
    call.pass_operand("A");
    pass_axis(call, arguments);
    call.send("B", "--output");
    return call.run();
  };
}

Report fft(const Arguments& arguments) {
  RoutineCall call(arguments, arguments.has("--inverse") ? "ifft" : "fft", "B");
  call.pass_operand("A");
  pass_axis(call, arguments);
  call.pass_choice("--norm", {"backward", "ortho", "forward"});
  if (arguments.has("--overwrite")) call.pass("overwrite", "true");
  call.send("B", "--output");
  return call.run();
}

void pass_bound(RoutineCall& call, const Arguments& arguments, const std::string& option) {
  if (!arguments.has(option)) return;
  double bound = 0;
  if (!absl::SimpleAtod(arguments.text(option), &bound))
    throw bad_input(option, " must be a number, not '", arguments.text(option), "'");
  call.pass(option.substr(2), absl::StrFormat("%.17e", bound));
}

Report histogram(const Arguments& arguments) {
  RoutineCall call(arguments, "histogram", "H");
  call.pass_operand("A");
  if (double count = 0; absl::SimpleAtod(arguments.text("--bins", "10"), &count))
    call.pass("bins", absl::StrCat(arguments.integer("--bins", 1).value_or(10)));
  else
    call.pass_operand("bins", arguments.text("--bins"), "bins");
  pass_bound(call, arguments, "--low");
  pass_bound(call, arguments, "--high");
  if (arguments.has("--weights")) call.pass_operand("weights", arguments.text("--weights"), "weights");
  call.send("H.counts", "--output");
  call.send("H.edges", "--edges");
  if (!call.has_outputs()) {
    call.print("H.counts");
    call.print("H.edges");
  }
  return call.run();
}

Report reshape(const Arguments& arguments) {
  RoutineCall call(arguments, "reshape", "B");
  call.pass_source("A", source_of(arguments.text("A")));
  const std::vector<std::string> extents = arguments.all("EXTENT");
  if (extents.empty() || extents.size() > TY_MAX_DIMENSIONS)
    throw bad_input("a shape has 1 to ", TY_MAX_DIMENSIONS, " extents, not ", extents.size());
  for (const std::string& word : extents) {
    std::int64_t extent = 0;
    if (!absl::SimpleAtoi(word, &extent)) throw bad_input("an extent must be an integer, not '", word, "'");
    call.pass("", absl::StrCat(extent));
  }
  if (const auto tile = arguments.integer("--tile", 1)) call.pass("tile", absl::StrCat(*tile));
  call.send("B", "--output");
  return call.run();
}

}  // namespace

CommandGroup transform_commands() {
  const Option a{"A", "", "The array: a file, or @name.", Option::required};
  const Option result{"-o,--output", "B", "The result: a file, or @name.", Option::required};
  const auto axis = [](const std::string& otherwise) {
    return Option{"--axis", "K", "Along this axis, counted from 0. Default: " + otherwise + "."};
  };
  std::vector<Command> commands = {
      {"sort",
       "Sort integers or floats, with NaN last.",
       {a, result, axis("the last")},
       {"sort keys.npy -o sorted.npy", "sort @A --axis 0 -o @B"},
       along_axis("sort")},
      {"argsort",
       "The indices that sort an array. Equal elements keep their order.",
       {a, result, axis("the last")},
       {"argsort keys.npy -o order.npy"},
       along_axis("argsort")},
      {"cumsum",
       "Running sums.",
       {a, result, axis("through all elements, row by row")},
       {"cumsum steps.npy -o walk.npy"},
       along_axis("cumsum")},
      {"histogram",
       "Count the elements in each bin.",
       {a,
        {"--bins", "N", "How many even bins, or a file or @name with their edges. Default: 10."},
        {"--low", "X", "The first edge of even bins. Default: the least element."},
        {"--high", "X", "The last edge. Default: the greatest element."},
        {"--weights", "W", "What each element adds in place of 1: a file, or @name."},
        {"-o,--output", "COUNTS", "A file, or @name. Without this and --edges, both are printed."},
        {"--edges", "FILE", "The edges: a file, or @name."}},
       {"histogram x.npy", "histogram @X --bins 100 --low 0 --high 4 -o counts.npy --edges edges.npy"},
       histogram},
      {"fft",
       "The discrete Fourier transform, as numpy.fft.fftn.",
       {a,
        result,
        {"--inverse", "", "The inverse transform."},
        axis("along every axis"),
        {"--norm", "NORM", "backward, ortho or forward, as in NumPy. Default: backward."},
        {"--overwrite", "", "Reuse the memory of A. A kept A is gone afterwards."}},
       {"fft cube.npy -o spectrum.npy", "fft @S --inverse --overwrite -o @X"},
       fft},
      {"reshape",
       "The same elements, row by row, in another shape.",
       {a, {"EXTENT", "", "The new shape. One extent may be -1.", Option::repeated}, result},
       {"reshape x.npy 64 64 64 -o cube.npy"},
       reshape}};
  for (Command& command : commands) command.options = command.options + RoutineCall::options();
  commands.push_back(map_reduce_command());
  return {"Sorting, counting and transforms", commands};
}

}  // namespace tileyard
