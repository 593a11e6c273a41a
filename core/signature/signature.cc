#include "core/signature/signature.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>

#include "core/signature/suggestion.h"

namespace tileyard {
namespace {

using Kind = Parameter::Kind;
constexpr std::array<std::string_view, 10> kKinds = {"tile",    "tiles", "array",   "record", "any",
                                                     "integer", "real",  "complex", "bool",   "text"};
constexpr std::array<std::string_view, 5> kResults = {"", "array", "record", "number", "any"};

template <class... Parts>
absl::Status invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(concat(parts...));
}

std::string_view trim(std::string_view text) { return absl::StripAsciiWhitespace(text); }

bool is_name(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool parse_element_type(std::string_view text, Parameter& p) {
  p.generic = text == "T";
  for (int type = TY_FLOAT32; type <= TY_PACKED; ++type) {
    if (name_of(static_cast<ElementType>(type)) == text) p.type = static_cast<ElementType>(type);
  }
  return p.generic || p.type;
}

bool parse_kind(std::string_view text, bool routine, Parameter& p) {
  if (text.find('|') != std::string_view::npos) {
    p.kind = Kind::choice;
    for (const std::string_view choice : absl::StrSplit(text, '|')) p.choices.emplace_back(trim(choice));
    return std::ranges::all_of(p.choices, is_name);
  }
  p.blank = absl::ConsumePrefix(&text, "out ");
  p.written = p.blank || absl::ConsumePrefix(&text, "inout ");
  const bool has_mode = p.written || absl::ConsumePrefix(&text, "in ");
  const bool has_type = absl::ConsumeSuffix(&text, ">");
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(text, absl::MaxSplits('<', 1));
  const auto* found = std::ranges::find(kKinds, trim(parts.first));
  if (found == kKinds.end()) return false;
  p.kind = static_cast<Kind>(found - kKinds.begin());
  if (p.blank && p.kind != Kind::tile) return false;
  if (p.kind == Kind::boolean) p.choices = {"false", "true"};
  if (p.takes_tiles())
    return !routine && has_mode && (!has_type || parse_element_type(trim(parts.second), p));
  // A whole array is generic in its number of dimensions, as a tile is in its type.
  p.generic = has_type && trim(parts.second) == "N" && (p.kind == Kind::array || p.kind == Kind::any);
  return has_type == p.generic && (p.kind == Kind::array || !has_mode) && (routine || p.kind > Kind::any);
}

bool parse_default(std::string_view text, Parameter& p) {
  p.default_text = text;
  if (p.kind == Kind::any && text == "none") return true;
  ty_value& value = p.default_value;
  if (p.kind != Kind::text && absl::SimpleAtoi(text, &value.as.integer)) {
    value.kind = TY_INTEGER;
  } else if (p.kind != Kind::text && p.choices.empty() && absl::SimpleAtod(text, &value.as.number[0])) {
    value.kind = TY_REAL;
  } else {
    value = {TY_TEXT, {.text = p.default_text->c_str()}};
  }
  return p.coerce(value);
}

absl::StatusOr<Parameter> parse_parameter(std::string_view text, bool routine) {
  Parameter p;
  const std::pair<std::string_view, std::string_view> named = absl::StrSplit(text, absl::MaxSplits(':', 1));
  const std::vector<std::string_view> rest = absl::StrSplit(named.second, absl::MaxSplits('=', 1));
  p.name = trim(named.first);
  if (!is_name(p.name) || rest.empty() || !parse_kind(trim(rest[0]), routine, p)) {
    return invalid("'", trim(text), "' is not a parameter that a ", routine ? "routine" : "kernel",
                   " can have");
  }
  if (rest.size() > 1 && !parse_default(trim(rest[1]), p))
    return invalid("'", trim(rest[1]), "' is no default for ", p.name);
  return p;
}

std::string kind_text(const Parameter& p) {
  if (p.kind == Kind::choice) return absl::StrJoin(p.choices, "|");
  std::string text = p.takes_tiles() ? "in " : "";
  if (p.written) text = p.blank ? "out " : "inout ";
  text += kKinds[static_cast<int>(p.kind)];
  if (p.type) return concat(text, "<", name_of(*p.type), ">");
  return p.generic ? text + (p.takes_tiles() ? "<T>" : "<N>") : text;
}

// The array of a value, if the parameter does not know its type.
const ty_array* too_narrow(const Parameter& p, const ty_value& value) {
  if (p.takes_narrow || (value.kind != TY_ARRAY && value.kind != TY_TILES)) return nullptr;
  const ty_array* array = value.kind == TY_ARRAY ? value.as.array : value.as.tiles.array;
  return array != nullptr && is_narrow(static_cast<ElementType>(array->type)) ? array : nullptr;
}

// Only kernels that are made for them can read such tiles.
bool is_packed_array(const ty_value& value) {
  return value.kind == TY_ARRAY && value.as.array != nullptr && value.as.array->type == TY_PACKED;
}

// A routine that was written for matrices would take such an array for the matrix under it.
bool has_too_many_dimensions(const Parameter& p, const ty_value& value) {
  return value.kind == TY_ARRAY && (p.kind == Kind::array || p.kind == Kind::any) && !p.generic &&
         value.as.array != nullptr && value.as.array->dimensions > 2;
}

}  // namespace

ty_value Parameter::fallback() const {
  if (default_value.kind == TY_TEXT && default_text) return {TY_TEXT, {.text = default_text->c_str()}};
  return default_value;
}

bool Parameter::coerce(ty_value& value) const {
  if (too_narrow(*this, value) != nullptr || is_packed_array(value)) return false;
  if (value.kind == TY_NONE) {
    value = fallback();
    return default_text.has_value();
  }
  switch (kind) {
    case Kind::tile:
      return value.kind == TY_TILES && value.as.tiles.rows == 1 && value.as.tiles.cols == 1;
    case Kind::tiles:
      return value.kind == TY_TILES;
    case Kind::array:
      return value.kind == TY_ARRAY && !has_too_many_dimensions(*this, value);
    case Kind::record:
      return value.kind == TY_RECORD;
    case Kind::any:
      return value.kind > TY_NONE && value.kind < TY_TILES && !has_too_many_dimensions(*this, value);
    case Kind::integer:
      return value.kind == TY_INTEGER;
    case Kind::text:
      return value.kind == TY_TEXT && value.as.text != nullptr;
    case Kind::real:
    case Kind::complex:
      if (value.kind == TY_COMPLEX) return kind == Kind::complex;
      if (value.kind != TY_INTEGER && value.kind != TY_REAL) return false;
      value = {kind == Kind::real ? TY_REAL : TY_COMPLEX,
               {.number = {value.kind == TY_REAL ? value.as.number[0] : static_cast<double>(value.as.integer),
                           0}}};
      return true;
    case Kind::boolean:
    case Kind::choice:
      if (value.kind == TY_TEXT && value.as.text != nullptr) {
        const auto found = std::ranges::find(choices, value.as.text);
        if (found != choices.end()) value = {TY_INTEGER, {.integer = found - choices.begin()}};
      }
      return value.kind == TY_INTEGER && value.as.integer >= 0 && value.as.integer < std::ssize(choices);
  }
  return false;
}

std::string Parameter::complaint(const ty_value& value) const {
  constexpr std::array kWanted = {
      "one tile",   "a range of tiles", "an array", "a record",      "an array, a record or a scalar",
      "an integer", "a real number",    "a number", "true or false", "a text"};
  constexpr std::array kGiven = {"nothing", "an integer",    "a real number", "a complex number",
                                 "a text",  "a whole array", "a record",      "tiles"};
  if (value.kind <= TY_NONE || value.kind > TY_TILES) return name + " needs a value";
  if (const ty_array* array = too_narrow(*this, value)) {
    return concat(
        array->name, " holds ", name_of(static_cast<ElementType>(array->type)),
        ", which this plugin does not know: build it against this release's SDK, or convert to int32");
  }
  if (is_packed_array(value))
    return name + " is given the tiles of a compressed matrix: pass the whole record";
  if (has_too_many_dimensions(*this, value)) {
    const ty_array& array = *value.as.array;
    return concat(name, " must be a vector or a matrix, but ", array.name != nullptr ? array.name : "it",
                  " has ", array.dimensions, " dimensions: reshape it first");
  }
  const std::string wanted =
      kind == Kind::choice ? "one of " + absl::StrJoin(choices, ", ") : kWanted[static_cast<int>(kind)];
  std::string given = kGiven[value.kind];
  if (value.kind == TY_TEXT && value.as.text != nullptr) given = concat("'", value.as.text, "'");
  if (value.kind == TY_TILES && kind == Kind::tile) given = "a range";
  if (value.kind == TY_RECORD && kind == Kind::array)
    given += ", such as a sparse matrix, a compressed one or a factorisation";
  return concat(name, " must be ", wanted, ", not ", given);
}

absl::StatusOr<Signature> Signature::parse(std::string_view text, bool routine) {
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open ||
      !is_name(trim(text.substr(0, open)))) {
    return invalid("the signature '", text, "' does not have the form name(parameter: kind, ...)");
  }
  Signature signature{.name = std::string(trim(text.substr(0, open))), .routine = routine};
  for (const std::string_view part :
       absl::StrSplit(text.substr(open + 1, close - open - 1), ',', absl::SkipWhitespace())) {
    absl::StatusOr<Parameter> parameter = parse_parameter(part, routine);
    if (!parameter.ok()) return invalid(signature.name, ": ", parameter.status().message());
    if (signature.find(parameter->name) >= 0)
      return invalid(signature.name, " has two parameters named ", parameter->name);
    signature.parameters.push_back(*std::move(parameter));
  }
  if (signature.parameters.size() > kMaxParameters)
    return invalid(signature.name, " has more than ", kMaxParameters, " parameters");
  if (!routine && std::ranges::none_of(signature.parameters, &Parameter::takes_tiles)) {
    return invalid("the kernel ", signature.name, " takes no tile");
  }
  if (!routine && (signature.find("priority") >= 0 || signature.find("place") >= 0)) {
    return invalid(signature.name,
                   ": every tile call takes 'priority' and 'place', so no parameter can have those names");
  }
  std::string_view result = trim(text.substr(close + 1));
  if (result.empty()) return signature;
  const bool has_arrow = absl::ConsumePrefix(&result, "->");
  const auto* found = std::ranges::find(kResults, trim(result));
  if (!routine || !has_arrow || found == kResults.end())
    return invalid(signature.name, " cannot have the result '", trim(result), "'");
  signature.result = static_cast<Result>(found - kResults.begin());
  return signature;
}

absl::StatusOr<std::vector<int>> Signature::bind(const std::vector<std::string_view>& names) const {
  std::vector<int> positions;
  bool named = false;
  for (const std::string_view given : names) {
    if (given.empty() && named)
      return invalid(name, ": an argument without a name cannot follow one with a name");
    named = !given.empty();
    const int position = named ? find(given) : static_cast<int>(positions.size());
    if (position < 0) {
      std::vector<std::string> known;
      known.reserve(parameters.size());
      for (const Parameter& parameter : parameters) known.push_back(parameter.name);
      return invalid(name, " has no parameter '", given, "'", suggestion(given, known));
    }
    if (position >= std::ssize(parameters))
      return invalid("too many arguments (", names.size(), ") for ", text());
    if (std::ranges::count(positions, position) > 0)
      return invalid(name, " is given ", parameters[position].name, " twice");
    positions.push_back(position);
  }
  for (int position = 0; position < std::ssize(parameters); ++position) {
    if (!parameters[position].default_text && std::ranges::count(positions, position) == 0) {
      return invalid("the argument ", parameters[position].name, " is missing for ", text());
    }
  }
  return positions;
}

int Signature::find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found == parameters.end() ? -1 : static_cast<int>(found - parameters.begin());
}

std::string Signature::text() const {
  const std::string list = absl::StrJoin(parameters, ", ", [](std::string* out, const Parameter& p) {
    *out += p.name + ": " + kind_text(p) + (p.default_text ? " = " + *p.default_text : "");
  });
  return concat(name, "(", list, ")", result == Result::none ? "" : " -> ",
                kResults[static_cast<int>(result)]);
}

}  // namespace tileyard
