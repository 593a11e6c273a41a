#include "client/cli/routines/parameter_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <optional>

#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"

namespace tileyard {
namespace {

using Kind = Parameter::Kind;

bool is_argument(const RoutineCommand& command, const Parameter& parameter, std::size_t position) {
  return !parameter.default_text || position < command.positional;
}

// `overwrite` is no bool where a workflow must not set it unasked.
bool is_flag(const Parameter& parameter) {
  return parameter.kind == Kind::boolean || parameter.name == "overwrite";
}

bool is_on_by_default(const Parameter& parameter) { return parameter.default_text == "true"; }

// What Arguments knows it by.
std::string key_of(const Parameter& parameter, bool argument) {
  if (argument) return absl::AsciiStrToUpper(parameter.name);
  return absl::StrCat(is_flag(parameter) && is_on_by_default(parameter) ? "--no-" : "--",
                      dashed(parameter.name));
}

std::string placeholder_of(const Parameter& parameter) {
  switch (parameter.kind) {
    case Kind::choice:
      return absl::StrJoin(parameter.choices, "|");
    case Kind::integer:
      return "N";
    case Kind::real:
      return "X";
    default:
      return "VALUE";
  }
}

// Routines name their operands with a capital.
Option option_for(const Parameter& parameter, bool argument, std::string help) {
  const std::string key = key_of(parameter, argument);
  if (absl::ascii_isupper(parameter.name.front())) help += " A file, or @name.";
  if (argument) return {key, "", help, parameter.default_text ? Option::optional : Option::required};
  if (is_flag(parameter)) return {key, "", help};
  if (parameter.name == "tile") return {key, tile_option().value, help};
  if (parameter.default_text != "none") absl::StrAppend(&help, " Default: ", *parameter.default_text, ".");
  return {parameter.name.size() == 1 ? absl::StrCat("-", parameter.name, ",", key) : key,
          placeholder_of(parameter), help};
}

std::optional<std::string> integer_literal(const std::string& word) {
  std::int64_t integer = 0;
  if (!absl::SimpleAtoi(word, &integer)) return std::nullopt;
  return absl::StrCat(integer);
}

std::optional<std::string> number_literal(const std::string& word) {
  if (std::optional<std::string> integer = integer_literal(word)) return integer;
  double real = 0;
  if (!absl::SimpleAtod(word, &real)) return std::nullopt;
  return absl::StrFormat("%.17e", real);
}

// From numbers with commas between them.
std::optional<v1::ArraySource> listed_vector(const std::string& word, const std::string& label) {
  v1::ArraySource source;
  source.set_label(label);
  for (const std::string_view part : absl::StrSplit(word, ',')) {
    double element = 0;
    if (!absl::SimpleAtod(part, &element)) return std::nullopt;
    source.mutable_data()->add_values(element);
  }
  source.mutable_data()->add_shape(source.data().values_size());
  return source;
}

// The expression for the value under `key`, unless that stands for an array.
std::optional<std::string> scalar_expression(const Parameter& parameter, const std::string& key,
                                             const Arguments& arguments) {
  const std::string word = arguments.text(key);
  if (is_flag(parameter) && key.starts_with('-')) return is_on_by_default(parameter) ? "false" : "true";
  if (parameter.name == "tile") return absl::StrCat(arguments.integer(key, 1).value_or(0));
  switch (parameter.kind) {
    case Kind::boolean:
    case Kind::choice:
      return text_literal(arguments.choice(key, parameter.choices));
    case Kind::text:
      return text_literal(word);
    case Kind::integer:
      if (std::optional<std::string> integer = integer_literal(word)) return integer;
      throw bad_input(key, " must be a whole number, not '", word, "'");
    case Kind::real:
    case Kind::complex:
      if (std::optional<std::string> number = number_literal(word)) return number;
      throw bad_input(key, " must be a number, not '", word, "'");
    case Kind::any:
      return number_literal(word);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string dashed(std::string_view name) { return absl::StrReplaceAll(name, {{"_", "-"}}); }

Options parameter_options(const RoutineCommand& command, const Signature& signature) {
  Options options;
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    options.push_back(
        option_for(parameter, is_argument(command, parameter, i), std::string(command.parameters[i].text)));
  }
  return options;
}

std::vector<v1::ArraySource*> pass_parameters(RoutineCall& call, const RoutineCommand& command,
                                              const Signature& signature, const Arguments& arguments) {
  // A routine with a parameter `tile` takes --tile for its result, and its operands keep their own tiles.
  const bool tiles_operands = signature.find("tile") < 0;
  std::vector<v1::ArraySource*> operands;
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    const bool argument = is_argument(command, parameter, i);
    const std::string key = key_of(parameter, argument);
    if (!arguments.has(key)) continue;
    if (const std::optional<std::string> scalar = scalar_expression(parameter, key, arguments)) {
      call.pass(parameter.name, *scalar);
      continue;
    }
    const std::string word = arguments.text(key);
    const std::string variable = argument ? key : "given_" + parameter.name;
    if (const std::optional<v1::ArraySource> vector = listed_vector(word, key)) {
      call.pass_source(variable, *vector, parameter.name);
      continue;
    }
    if (parameter.kind == Kind::any && parameter.default_text && !looks_like_operand(word))
      throw bad_input(key, " is given '", word, "', which is no number, file or @name");
    v1::ArraySource& source = tiles_operands ? call.pass_operand(variable, word, parameter.name)
                                             : call.pass_source(variable, source_of(word), parameter.name);
    if (argument || absl::ascii_isupper(parameter.name.front())) operands.push_back(&source);
  }
  return operands;
}

}  // namespace tileyard
