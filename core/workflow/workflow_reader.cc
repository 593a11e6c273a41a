#include "core/workflow/workflow_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "core/signature/suggestion.h"
#include "core/workflow/arithmetic.h"
#include "core/workflow/lexer.h"

namespace tileyard::workflow {
namespace {

using Kind = YamlNode::Kind;
using Entry = YamlNode::Entry;
using Steps = google::protobuf::RepeatedPtrField<v1::Step>;

void check_whole(const YamlNode& node) {
  if (node.bare_in_brackets && std::ranges::count(node.text, '(') > std::ranges::count(node.text, ')')) {
    throw YamlError(node.line, "YAML has split ", excerpt(node.text),
                    " at a comma: put quotes around the whole call");
  }
}

const std::string& text_of(const Entry& entry, bool may_be_empty = false) {
  const YamlNode& value = *entry.value;
  if (value.kind == Kind::list || value.kind == Kind::map) {
    throw YamlError(entry.key->line, excerpt(entry.key->text),
                    " takes one value, not a list or a map; a text that starts with '{' or '[' needs quotes");
  }
  if (value.kind == Kind::null || (value.text.empty() && !may_be_empty))
    throw YamlError(entry.key->line, excerpt(entry.key->text), " needs a value");
  check_whole(value);
  return value.text;
}

bool flag_of(const Entry& entry) {
  const std::string word = absl::AsciiStrToLower(text_of(entry));
  if (word != "true" && word != "false")
    throw YamlError(entry.key->line, entry.key->text, " is true or false, not ", excerpt(word));
  return word == "true";
}

const YamlNode& container_of(const Entry& entry, Kind kind, const char* example) {
  if (entry.value->kind != kind && entry.value->kind != Kind::null) {
    throw YamlError(entry.key->line, excerpt(entry.key->text), " must be a ",
                    kind == Kind::map ? "map" : "list", ", such as ", example);
  }
  return *entry.value;
}

// Sets the message's text or bool field that has the entry's key as its name. `others` are the keys that the
// caller reads itself.
void read_field(const Entry& entry, google::protobuf::Message& message, const char* where,
                std::vector<std::string> others) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Descriptor& descriptor = *message.GetDescriptor();
  for (int i = 0; i < descriptor.field_count(); ++i) {
    const Field* field = descriptor.field(i);
    if (field->type() != Field::TYPE_STRING && field->type() != Field::TYPE_BOOL) continue;
    others.emplace_back(field->name());
    if (entry.key->text != field->name() && entry.key->text != field->json_name()) continue;
    if (field->type() == Field::TYPE_BOOL)
      return message.GetReflection()->SetBool(&message, field, flag_of(entry));
    return message.GetReflection()->SetString(&message, field, text_of(entry));
  }
  throw YamlError(entry.key->line, "unknown key ", excerpt(entry.key->text), " in ", where,
                  suggestion(entry.key->text, others));
}

Value number_of(const YamlNode& node) {
  Value value = parameter_value(node.text);
  if (!value.is_number())
    throw YamlError(node.line, "expected a number",
                    node.kind == Kind::text ? ", not " + excerpt(node.text) : "");
  return value;
}

void collect_numbers(const YamlNode& node, const v1::InlineArray& data, int axis,
                     std::vector<Value>& numbers) {
  if (axis == data.shape_size()) return numbers.push_back(number_of(node));
  if (std::ssize(node.items) != data.shape(axis)) {
    throw YamlError(node.line, "every row must have ", data.shape(axis),
                    axis + 1 == data.shape_size() ? " numbers" : " lists", ", as the first has");
  }
  for (const YamlNode::Pointer& item : node.items) collect_numbers(*item, data, axis + 1, numbers);
}

// Whether all are whole, and a double might round one of them.
bool need_int64(const std::vector<Value>& numbers) {
  constexpr Index kLargestExact = Index{1} << 53;
  const auto large = [](const Value& x) {
    return x.is_integer() && (x.integer() > kLargestExact || x.integer() < -kLargestExact);
  };
  const auto whole = [](const Value& x) {
    ty_value number = x.raw();
    return make_integer(number);
  };
  return std::ranges::all_of(numbers, whole) && std::ranges::any_of(numbers, large);
}

void store_as_int64(const std::vector<Value>& numbers, v1::InlineArray& data) {
  data.set_type(v1::INT64);
  data.clear_values();
  for (const Value& number : numbers) {
    const Index integer = number.is_integer() ? number.integer() : static_cast<Index>(number.real());
    data.mutable_data()->append(reinterpret_cast<const char*>(&integer), sizeof integer);
  }
}

// A list of numbers, or of such lists to any depth.
void read_rows(const YamlNode& list, v1::InlineArray& data) {
  for (const YamlNode* first = &list; first != nullptr && first->kind == Kind::list;
       first = first->items.empty() ? nullptr : &*first->items[0]) {
    data.add_shape(std::ssize(first->items));
  }
  std::vector<Value> numbers;
  collect_numbers(list, data, 0, numbers);
  if (need_int64(numbers)) return store_as_int64(numbers, data);
  const bool complex = std::ranges::any_of(numbers, &Value::is_complex);
  data.set_type(complex ? v1::COMPLEX128 : v1::FLOAT64);
  for (const Value& number : numbers) {
    data.add_values(number.complex().real());
    if (complex) data.add_values(number.complex().imag());
  }
}

void read_data(const Entry& parent, v1::InlineArray& data) {
  if (parent.value->kind != Kind::map)
    return read_rows(container_of(parent, Kind::list, "[[1, 2], [3, 4]]"), data);
  std::vector<Value> values;
  for (const Entry& entry : parent.value->entries) {
    const std::string& key = entry.key->text;
    if (key == "shape" || key == "values") {
      for (const YamlNode::Pointer& item : container_of(entry, Kind::list, "[2, 3]").items) {
        const Value number = number_of(*item);
        if (key == "shape" && number.is_integer())
          data.add_shape(number.integer());
        else if (key == "values" && !number.is_complex())
          data.add_values(values.emplace_back(number).real());
        else
          throw YamlError(item->line, excerpt(item->text), " cannot stand in '", key, "'");
      }
    } else if (key == "type") {
      v1::ElementType type{};
      if (!v1::ElementType_Parse(absl::AsciiStrToUpper(text_of(entry)), &type))
        throw YamlError(entry.key->line, "unknown type ", excerpt(text_of(entry)));
      data.set_type(type);
    } else if (key == "data") {
      if (!absl::Base64Unescape(text_of(entry, true), data.mutable_data()))
        throw YamlError(entry.key->line, "the bytes of 'data' must be in base64");
    } else {
      read_field(entry, data, "data", {"shape", "type", "data", "values"});
    }
  }
  const bool may_be_int64 = data.type() == v1::INT64 || data.type() == v1::ELEMENT_TYPE_UNSPECIFIED;
  if (may_be_int64 && data.data().empty() && need_int64(values)) store_as_int64(values, data);
}

void read_source(const Entry& parent, v1::ArraySource& source) {
  source.set_line(parent.key->line);
  for (const Entry& entry : container_of(parent, Kind::map, "{file: A.npy} or {rows: 8, cols: 8}").entries) {
    if (entry.key->text == "data")
      read_data(entry, *source.mutable_data());
    else
      read_field(entry, source, "an array", {"data"});
  }
}

void read_output(const Entry& parent, v1::Output& output) {
  output.set_line(parent.key->line);
  if (parent.value->kind == Kind::text) return output.set_file(text_of(parent));
  for (const Entry& entry : container_of(parent, Kind::map, "{keep: NAME}, or a file's name").entries) {
    if (entry.key->text != "labels") {
      read_field(entry, output, "an output", {"labels"});
      continue;
    }
    for (const Entry& label : container_of(entry, Kind::map, "{run: 7}").entries)
      (*output.mutable_labels())[label.key->text] = text_of(label, true);
  }
}

void read_steps(const Entry& parent, Steps& steps);

void read_step(const YamlNode& node, v1::Step& step) {
  step.set_line(node.line);
  if (node.kind == Kind::text && !node.text.empty()) {
    check_whole(node);
    return step.set_call(node.text);
  }
  if (node.kind != Kind::map)
    throw YamlError(node.line, "a step is a call, or a map with 'for', 'if' or 'repeat'");
  bool has_body = false;
  for (const Entry& entry : node.entries) {
    const std::string& key = entry.key->text;
    if (key == "do" || key == "else") {
      has_body = true;
      read_steps(entry, key == "do" ? *step.mutable_do_() : *step.mutable_else_());
    } else if (key.starts_with("for ") || key.starts_with("if ") || key.starts_with("repeat ")) {
      const std::size_t space = key.find(' ');
      throw YamlError(entry.key->line, "the colon follows the first word: write ",
                      excerpt(concat(key.substr(0, space), ":", key.substr(space))),
                      ", with the steps under 'do:'");
    } else if (key.find_first_of("(=") != std::string::npos) {
      throw YamlError(entry.key->line, "YAML has split ", excerpt(key),
                      " at a colon: put quotes around the whole call, and name arguments with '='");
    } else {
      read_field(entry, step, "a step", {"do", "else"});
    }
  }
  if (!has_body && !(step.for_().empty() && step.if_().empty() && step.repeat().empty())) {
    throw YamlError(node.line, "this step needs 'do:', indented as far as its first key");
  }
}

void read_steps(const Entry& parent, Steps& steps) {
  if (parent.value->kind == Kind::text) return read_step(*parent.value, *steps.Add());
  for (const YamlNode::Pointer& item : container_of(parent, Kind::list, "lines that start with '- '").items)
    read_step(*item, *steps.Add());
}

}  // namespace

v1::Workflow read_workflow(const YamlNode& root) {
  if (root.kind != Kind::map) {
    throw YamlError(root.line, root.kind == Kind::null ? "the file is empty" : "this is no workflow",
                    ": a workflow is a map with 'params', 'arrays', 'steps' and 'outputs'");
  }
  v1::Workflow workflow;
  for (const Entry& section : root.entries) {
    const std::string& key = section.key->text;
    if (key == "params") {
      for (const Entry& entry : container_of(section, Kind::map, "{n: 1024}").entries) {
        if (!is_identifier(entry.key->text)) {
          throw YamlError(entry.key->line, excerpt(entry.key->text),
                          " cannot be a name: use letters, digits and '_', and a space after the colon");
        }
        (*workflow.mutable_params())[entry.key->text] = text_of(entry, true);
      }
    } else if (key == "arrays") {
      for (const Entry& entry : container_of(section, Kind::map, "{A: {file: A.npy}}").entries)
        read_source(entry, (*workflow.mutable_arrays())[entry.key->text]);
    } else if (key == "outputs") {
      for (const Entry& entry : container_of(section, Kind::map, "{X: X.npy}").entries)
        read_output(entry, (*workflow.mutable_outputs())[entry.key->text]);
    } else if (key == "steps") {
      read_steps(section, *workflow.mutable_steps());
    } else {
      read_field(section, workflow, "a workflow", {"params", "arrays", "steps", "outputs"});
    }
  }
  return workflow;
}

}  // namespace tileyard::workflow
