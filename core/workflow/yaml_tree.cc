#include "core/workflow/yaml_tree.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <utf8_validity.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <utility>

#include "core/workflow/lexer.h"
#include "core/workflow/size_limits.h"

namespace tileyard::workflow {
namespace {

using Kind = YamlNode::Kind;

// A map and a list for each level of steps, and a few around them.
constexpr std::size_t kMaxDepth = 2 * kMaxStepNesting + 8;

class TreeBuilder final : public YAML::EventHandler {
 public:
  YamlNode::Pointer root() const { return root_ ? root_ : std::make_shared<YamlNode>(); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Kind::null, mark, anchor));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Subtree scalar = start(Kind::text, mark, anchor);
    if (value.find('\0') != std::string::npos || !utf8_range::IsStructurallyValid(value)) {
      throw YamlError(mark.line + 1, excerpt(value), " is not UTF-8 text: save the file as UTF-8");
    }
    scalar.node->text = value;
    scalar.node->bare_in_brackets = tag == "?" && !open_.empty() && open_.back().bracketed;
    scalar.size += value.size();
    finish(scalar);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YamlError(mark.line + 1, "an alias cannot stand inside its own anchor");
    attach(found->second, mark.line + 1);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(start(Kind::list, mark, anchor), style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(start(Kind::map, mark, anchor), style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    pair_up(*open_.back().node);
    close();
  }

 private:
  struct Subtree {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t size = 1;  // at most the bytes that it would take without aliases
    std::size_t height = 1;
    bool bracketed = false;
  };

  static Subtree start(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    return {std::make_shared<YamlNode>(YamlNode{.kind = kind, .line = mark.line + 1}), anchor};
  }

  static void check_depth(std::size_t depth, std::int32_t line) {
    if (depth > kMaxDepth)
      throw YamlError(line, "the file is nested too deeply: steps may be nested ", kMaxStepNesting, " deep");
  }

  void open(Subtree container, YAML::EmitterStyle::value style) {
    check_depth(open_.size() + 1, container.node->line);
    container.bracketed = style == YAML::EmitterStyle::Flow;
    open_.push_back(std::move(container));
  }

  void close() {
    const Subtree container = std::move(open_.back());
    open_.pop_back();
    finish(container);
  }

  void finish(const Subtree& subtree) {
    if (subtree.anchor != YAML::NullAnchor) anchors_[subtree.anchor] = subtree;
    attach(subtree, subtree.node->line);
  }

  void attach(const Subtree& child, std::int32_t line) {
    if (open_.empty()) {
      if (root_ && child.node->kind != Kind::null)
        throw YamlError(line, "a second document starts here, but a file holds one workflow");
      if (!root_) root_ = child.node;
      return;
    }
    check_depth(open_.size() + child.height, line);
    Subtree& parent = open_.back();
    parent.node->items.push_back(child.node);
    parent.height = std::max(parent.height, child.height + 1);
    parent.size += child.size;
    if (parent.size > kMaxWorkflowFileBytes) {
      throw YamlError(line, "aliases expand the workflow to more than ", kMaxWorkflowFileBytes >> 20,
                      " MiB: use loops instead");
    }
  }

  // Turns a map's alternating keys and values into entries.
  static void pair_up(YamlNode& map) {
    const std::vector<YamlNode::Pointer> items = std::exchange(map.items, {});
    std::map<std::string_view, std::int32_t> lines;
    std::vector<YamlNode::Pointer> merged;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const YamlNode& key = *items[i];
      if (key.kind != Kind::text)
        throw YamlError(key.line, "a key must be a name; a text that starts with '{' or '[' needs quotes");
      if (const auto [first, fresh] = lines.emplace(key.text, key.line); !fresh) {
        throw YamlError(key.line, "the key ", excerpt(key.text), " already stands on line ", first->second,
                        ": remove one, or start a new step with '- '");
      }
      if (key.text != "<<")
        map.entries.push_back({items[i], items[i + 1]});
      else
        merged = items[i + 1]->kind == Kind::list ? items[i + 1]->items : std::vector{items[i + 1]};
    }
    for (const YamlNode::Pointer& base : merged) {
      if (base->kind != Kind::map) throw YamlError(map.line, "'<<' merges maps only");
      for (const YamlNode::Entry& entry : base->entries) {
        if (lines.emplace(entry.key->text, entry.key->line).second) map.entries.push_back(entry);
      }
    }
  }

  YamlNode::Pointer root_;
  std::vector<Subtree> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
};

// yaml-cpp knows neither a lone CR as a line's end, nor JSON's way to escape a character as two surrogates.
std::string for_yaml_cpp(std::string_view text) {
  if (absl::StrContains(text, '\0')) return std::string(text);  // its wide encodings are its own to decode
  std::string lines = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  const bool json = lines.find('{') < lines.find(':');
  if (!json) return lines;
  const auto surrogate = [](std::string_view escape, std::uint32_t first, std::uint32_t& bits) {
    return escape.starts_with("\\u") && absl::SimpleHexAtoi(escape.substr(2, 4), &bits) &&
           (bits -= first) < 0x400;
  };
  std::string result;
  for (std::string_view rest = lines; !rest.empty();) {
    std::uint32_t high = 0;
    std::uint32_t low = 0;
    if (rest.size() >= 12 && surrogate(rest, 0xd800, high) && surrogate(rest.substr(6), 0xdc00, low)) {
      absl::StrAppend(&result, "\\U", absl::Hex(0x10000 + high * 0x400 + low, absl::kZeroPad8));
      rest.remove_prefix(12);
    } else {
      const std::size_t length = rest.starts_with("\\\\") ? 2 : 1;
      result += rest.substr(0, length);
      rest.remove_prefix(length);
    }
  }
  return result;
}

struct Advice {
  int line;  // from 1
  const char* text;
};

// What to try, judging by the line at which the parser gave up, or else by slips that it notices only later.
Advice advice_for(std::string_view text, int last_line) {
  constexpr const char* kNoBreakSpaces = "replace the no-break spaces with plain ones";
  Advice advice{last_line, "check the indentation, the brackets and the quotes"};
  int line = 0;
  for (const std::string_view content : absl::StrSplit(text, '\n')) {
    ++line;
    if (absl::StrContains(content, ":\u00a0")) advice = {line, kNoBreakSpaces};
    if (absl::StripLeadingAsciiWhitespace(content).starts_with("//"))
      advice = {line, "start comments with #, not //"};
    if (line < last_line) continue;
    if (content.substr(0, content.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
      return {line, "indent with spaces, not tabs"};
    if (absl::StrContains(content, "\u00a0")) return {line, kNoBreakSpaces};
    if (content.starts_with("```")) return {line, "remove the Markdown fence"};
    const std::size_t call = content.find('(');
    if (call < content.find_first_of("\"'") && call != std::string_view::npos &&
        (content.find_first_of("[{") < call || content.find(": ", call) != std::string_view::npos)) {
      return {line, "put quotes around a call that stands inside [] or {}, or that holds ': '"};
    }
    break;
  }
  return advice;
}

}  // namespace

YamlNode::Pointer parse_yaml(std::string_view text) {
  if (text.size() > kMaxWorkflowFileBytes) {
    throw YamlError(0, "a workflow file may have at most ", kMaxWorkflowFileBytes >> 20,
                    " MiB: use loops, and keep arrays in files of their own");
  }
  const std::string prepared = for_yaml_cpp(text);
  std::istringstream stream(prepared);
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    // The parser can find empty documents without end in a malformed file.
    constexpr int kMostDocuments = 8;
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == kMostDocuments)
        throw YamlError(0, "this is not valid YAML or JSON: look for a stray comma or bracket");
    }
  } catch (const YAML::Exception& error) {
    const Advice advice = advice_for(prepared, error.mark.line + 1);
    throw YamlError(advice.line, "this is not valid YAML or JSON (", excerpt(error.msg), "): ", advice.text);
  }
  return builder.root();
}

}  // namespace tileyard::workflow
