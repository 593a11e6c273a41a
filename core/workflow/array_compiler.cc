#include "core/workflow/array_compiler.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <tileyard/v1/workflow.pb.h>

#include <cmath>
#include <cstring>

#include "core/signature/suggestion.h"
#include "core/workflow/download_label.h"
#include "core/workflow/lexer.h"

namespace tileyard::workflow {
namespace {

// A protobuf map has no order, and every agent needs the same one: the file's, or else the alphabet's.
template <class Map>
auto in_order(const Map& map) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  std::ranges::sort(entries, {}, [](const auto* entry) {
    return std::pair(entry->second.line(), std::string_view(entry->first));
  });
  return entries;
}

// The position in `known` of `text`, or of the value of the parameter that it names.
std::size_t choose(const char* key, const std::string& text, const std::vector<std::string>& known,
                   const ParameterTexts& parameters) {
  const auto parameter = std::ranges::count(known, text) > 0 ? parameters.end() : parameters.find(text);
  const std::string& word = parameter == parameters.end() ? text : parameter->second;
  const auto found = std::ranges::find(known, word);
  if (found == known.end()) throw invalid_input("unknown ", key, " ", excerpt(word), suggestion(word, known));
  return found - known.begin();
}

template <class Enum>
std::optional<Enum> choose_enum(const char* key, const std::string& text, Enum last,
                                const ParameterTexts& parameters) {
  if (text.empty()) return std::nullopt;
  std::vector<std::string> known;
  for (int value = 1; value <= static_cast<int>(last); ++value)
    known.emplace_back(name_of(static_cast<Enum>(value)));
  return static_cast<Enum>(choose(key, text, known, parameters) + 1);
}

void read_grid(const std::string& text, const ParameterTexts& parameters, ArraySpec& spec) {
  const auto parameter = parameters.find(text);
  const std::string grid = parameter == parameters.end() ? substitute(text, parameters) : parameter->second;
  const std::pair<std::string_view, std::string_view> sides = absl::StrSplit(grid, absl::MaxSplits('x', 1));
  if (!absl::SimpleAtoi(sides.first, &spec.grid_rows) || !absl::SimpleAtoi(sides.second, &spec.grid_cols) ||
      spec.grid_rows < 1 || spec.grid_cols < 1) {
    throw invalid_input("a grid is written like 2x3, not ", excerpt(grid));
  }
}

template <class T>
std::string encode(const google::protobuf::RepeatedField<double>& values) {
  std::string bytes(values.size() * sizeof(T), '\0');
  for (int i = 0; i < values.size(); ++i) {
    ty_value number = Value(values[i]).raw();
    bool fits = false;
    if constexpr (std::is_integral_v<T>)
      fits = make_integer(number) && number.as.integer >= Index{std::numeric_limits<T>::min()} &&
             number.as.integer <= Index{std::numeric_limits<T>::max()};
    else
      fits = !std::isinf(static_cast<T>(values[i])) || std::isinf(values[i]);
    if (!fits) {
      throw invalid_input("value ", i + 1, " of the data, ", format(number), ", does not fit ",
                          name_of(type_of<T>));
    }
    const auto element = static_cast<T>(values[i]);
    std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
  }
  return bytes;
}

void read_data(const v1::InlineArray& data, Source& source) {
  ArraySpec& spec = source.spec;
  spec.dimensions = data.shape_size();
  if (spec.dimensions < 1 || spec.dimensions > TY_MAX_DIMENSIONS)
    throw invalid_input("a shape has 1 to ", TY_MAX_DIMENSIONS, " numbers, not ", spec.dimensions);
  spec.rows = data.shape(0);
  spec.cols = 1;
  std::ranges::copy(data.shape(), spec.extents.begin());
  for (int axis = 1; axis < spec.dimensions; ++axis) {
    if (__builtin_mul_overflow(spec.cols, data.shape(axis), &spec.cols))
      throw invalid_input("the shape of ", spec.name, " is too large");
  }
  if (spec.rows < 0 || spec.cols < 0) throw invalid_input("an array cannot be ", spec.rows, " x ", spec.cols);
  if (!v1::ElementType_IsValid(data.type()))
    throw invalid_input("element type ", static_cast<int>(data.type()), " is unknown");
  if (data.type() != v1::ELEMENT_TYPE_UNSPECIFIED) spec.type = static_cast<ElementType>(data.type());
  if (!data.data().empty() && !data.values().empty())
    throw invalid_input("give the elements as 'data' or as 'values', not both");

  const bool numbers = data.data().empty();
  const Index unit = numbers ? (is_complex(spec.type) ? 2 : 1) : size_of(spec.type);
  const Index given = numbers ? data.values_size() : std::ssize(data.data());
  Index elements = 0;
  if (__builtin_mul_overflow(spec.rows, spec.cols, &elements) || given % unit != 0 ||
      given / unit != elements) {
    throw invalid_input(spec.name, " is ", spec.rows, " x ", spec.cols, " of ", name_of(spec.type),
                        ", which does not match its ", given, numbers ? " values" : " bytes");
  }
  source.text = numbers ? with_any_type(spec.type, [&]<class T>() { return encode<Real<T>>(data.values()); })
                        : data.data();
}

// `cols` has one expression for each extent after the first, with commas between them.
std::vector<std::string> later_extents(const std::string& cols) {
  std::vector<std::string> extents(cols.empty() ? 0 : 1);
  int depth = 0;
  for (const char c : cols) {
    depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    if (c == ',' && depth == 0)
      extents.emplace_back();
    else
      extents.back() += c;
  }
  if (extents.size() >= TY_MAX_DIMENSIONS)
    throw invalid_input("an array has at most ", TY_MAX_DIMENSIONS, " dimensions, not ", extents.size() + 1);
  if (std::ranges::count(extents, "") > 0) throw invalid_input("an extent is missing in ", excerpt(cols));
  return extents;
}

void read_origin(const v1::ArraySource& message, const ParameterTexts& parameters, const Code& code,
                 Source& source) {
  const bool generated = !message.rows().empty() || !message.cols().empty() || !message.fill().empty() ||
                         !message.seed().empty();
  const auto origins = std::ranges::count(
      std::array{!message.file().empty(), !message.use().empty(), message.has_data(), generated}, true);
  if (origins != 1 || (generated && message.rows().empty())) {
    throw invalid_input(
        "the array ", source.spec.name,
        " needs exactly one of 'file', 'use', 'data' and 'rows' (with 'cols', 'fill' and 'seed')");
  }
  if (message.consume() && message.use().empty()) throw invalid_input("'consume' belongs to 'use'");
  if (!message.seed().empty() && message.fill().empty())
    throw invalid_input("'seed' belongs to a 'fill' of random, normal or spd");
  if (generated) {
    const std::vector<std::string> fills = {"zeros", "ones", "identity", "random", "normal", "spd"};
    source.text = fills[message.fill().empty() ? 0 : choose("fill", message.fill(), fills, parameters)];
    source.spec.dimensions = 1 + static_cast<std::int32_t>(later_extents(message.cols()).size());
  } else if (message.has_data()) {
    source.kind = Source::Kind::data;
    read_data(message.data(), source);
  } else if (message.use().empty()) {
    source.kind = Source::Kind::file;
    source.text = path_from(code.directory, substitute_path(message.file(), parameters));
  } else {
    source.kind = Source::Kind::use;
    source.text = message.use();
    source.consume = message.consume();
  }
}

// Kahn's algorithm, keeping the given order where it can. `needs` holds the slots that each refers to.
std::vector<Source> dependencies_first(std::vector<Source> sources, std::vector<std::set<Slot>> needs,
                                       Scope& scope) {
  std::multimap<Slot, std::size_t> waiting;
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const Slot slot : needs[i]) waiting.emplace(slot, i);
    if (needs[i].empty()) ready.insert(i);
  }
  std::vector<Source> sorted;
  while (!ready.empty()) {
    const Slot made = sorted.emplace_back(std::move(sources[ready.extract(ready.begin()).value()])).slot;
    for (auto [entry, end] = waiting.equal_range(made); entry != end; ++entry) {
      needs[entry->second].erase(made);
      if (needs[entry->second].empty()) ready.insert(entry->second);
    }
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (needs[i].empty()) continue;
    scope.line = sources[i].line;
    throw invalid_input("the sizes of ", sources[i].spec.name,
                        " depend on an array whose sizes depend on itself");
  }
  return sorted;
}

}  // namespace

void compile_sources(const v1::Workflow& workflow, const ParameterTexts& parameters, Scope& scope,
                     ExpressionCompiler& expressions, Code& code) {
  const auto entries = in_order(workflow.arrays());
  std::vector<Source> sources;
  for (const auto* entry : entries) {
    scope.line = entry->second.line();
    sources.push_back({.line = scope.line, .slot = scope.add_array(entry->first)});
  }
  std::vector<std::set<Slot>> needs(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const v1::ArraySource& message = entries[i]->second;
    Source& source = sources[i];
    scope.line = source.line;
    source.spec.name = message.label().empty() ? entries[i]->first : message.label();
    read_origin(message, parameters, code, source);
    source.type = choose_enum("type", message.type(), kLastElementType, parameters);
    source.structure = choose_enum("structure", message.structure(), Structure::symmetric, parameters);
    source.distribution =
        choose_enum("distribution", message.distribution(), Distribution::replicated, parameters);
    if (!message.grid().empty()) {
      if (source.distribution && *source.distribution != Distribution::block_cyclic)
        throw invalid_input("only block_cyclic takes a grid, not ", name_of(*source.distribution));
      read_grid(message.grid(), parameters, source.spec);
    }

    const auto size = [&](const std::string& text) -> std::optional<Expression> {
      if (text.empty()) return std::nullopt;
      Expression value = expressions.value(parse_expression(text));
      walk(value, [&](const Expression& part) {
        if (part.kind == Expression::Kind::call)
          throw invalid_input("the sizes of an array cannot call ", part.routine->name);
        if (part.kind != Expression::Kind::variable) return;
        if (WorkflowParameter* parameter = scope.parameter(part.slot))
          parameter->sizes_arrays = true;
        else
          needs[i].insert(part.slot);
      });
      return value;
    };
    source.rows = size(message.rows());
    for (const std::string& extent : later_extents(message.cols())) source.cols.push_back(*size(extent));
    source.tile = size(message.tile());
    source.tile_width = size(message.tile_width());
    source.seed = size(message.seed());
  }
  code.sources = dependencies_first(std::move(sources), std::move(needs), scope);
}

void compile_destinations(const v1::Workflow& workflow, const ParameterTexts& parameters, Scope& scope,
                          ExpressionCompiler& expressions, Code& code) {
  std::set<std::string> files;
  std::set<std::string> names;
  for (const auto* entry : in_order(workflow.outputs())) {
    const auto& [key, message] = *entry;
    scope.line = message.line();
    const std::vector<std::string_view> parts = absl::StrSplit(key, '.');
    if (parts.size() > 2 || !std::ranges::all_of(parts, is_identifier)) {
      throw invalid_input("an output is named VARIABLE or VARIABLE.FIELD, not ", excerpt(key));
    }
    Destination destination{key,
                            message.line(),
                            expressions.value(parse_expression(key)),
                            path_from(code.directory, substitute_path(message.file(), parameters)),
                            message.keep(),
                            message.reply(),
                            message.labels().contains(kDownloadLabel)};
    if (!destination.file.empty() && !files.insert(destination.file).second) {
      throw invalid_input("two outputs go to the file ", destination.file, ": give each its own");
    }
    if (!destination.keep.empty() && !names.insert(destination.keep).second) {
      throw invalid_input("two outputs are kept as ", excerpt(destination.keep), ": give each its own name");
    }
    code.destinations.push_back(std::move(destination));
  }
}

}  // namespace tileyard::workflow
