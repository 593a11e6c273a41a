// Gives a built-in routine a command of its own. Any routine runs through `tileyard call` without this.
//
//   TILEYARD_COMMAND(transpose,
//                    .parameters = {{"A", "The matrix."}, {"conjugate", "Conjugate it too."}},
//                    .examples = {"A.npy -o At.npy"});
//
// The command's summary, arguments, options, choices and defaults are those of TILEYARD_ROUTINE, so this says
// only what a signature cannot. The build fails if the two do not agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tileyard {

// The routine's result must be an array, which goes to -o; a number, which is printed; or a record, which -o
// keeps whole.
struct RoutineCommand {
  // Its heading in `tileyard --help`.
  enum class Topic : std::uint8_t { linear_algebra, arrays };

  // A bool is a flag, --NAME or --no-NAME, and its help says what the flag does.
  struct Help {
    std::string_view parameter;
    std::string_view text;
  };

  // A field of a record. An array gets the option --FIELD, which says where to write it.
  struct Part {
    enum class Kind : std::uint8_t { array, printed_array, array_printed_by_default, number };

    std::string_view field;
    std::string_view help;
    Kind kind = Kind::array;
    // If it is no field, the routine that makes it from the record.
    std::string_view made_by;
  };

  // A flag that calls another routine, which has at least the same parameters.
  struct Variant {
    std::string_view flag;
    std::string_view routine;
    std::string_view help;
  };

  // What the routine does with a sparse matrix. That decides which coordinate files stay sparse. With
  // `iterated`, a second matrix follows the first.
  enum class Sparse : std::uint8_t { refused, factored, multiplied, iterated };

  std::string_view routine;
  Topic topic = Topic::linear_algebra;
  // Of every parameter but `overwrite`, `check`, `check_finite`, `assume`, `pivoting` and `tile`, which have
  // a usual text.
  std::vector<Help> parameters;
  // So many parameters are arguments and not options, if that is more than those without a default.
  std::size_t positional = 0;
  // What the help and the job call an array or a record.
  std::string_view result = "X";
  std::vector<Part> parts;
  // The part that -o takes, in place of the whole record.
  std::string_view output_part;
  Variant variant;
  Sparse sparse = Sparse::refused;
  // What to do about a matrix that is not positive definite, if the routine has no `assume`.
  std::string_view if_not_positive;
  // Each without "tileyard" and the command's name.
  std::vector<std::string_view> examples;
};

// The constructor, run at load time, puts one command on the list.
struct CommandRegistration {
  explicit CommandRegistration(RoutineCommand (*make)()) noexcept : make(make), next(first) { first = this; }

  RoutineCommand (*make)();
  const CommandRegistration* next;
  static inline const CommandRegistration* first = nullptr;
};

}  // namespace tileyard

#define TILEYARD_COMMAND(name, ...)                                     \
  static const ::tileyard::CommandRegistration tileyard_command_##name( \
      [] { return ::tileyard::RoutineCommand{.routine = #name, __VA_ARGS__}; })
