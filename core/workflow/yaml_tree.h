// YAML or JSON as a tree of texts that know their lines. It keeps what a YAML library's own tree hides, such
// as repeated keys, and bounds what aliases can expand to.
#pragma once

#include <tileyard/error.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tileyard::workflow {

struct YamlNode {
  enum class Kind : std::uint8_t { null, text, list, map };
  using Pointer = std::shared_ptr<const YamlNode>;  // aliases share their anchor's node
  struct Entry {
    Pointer key, value;  // the key is a text
  };

  Kind kind = Kind::null;
  std::int32_t line = 0;
  bool bare_in_brackets = false;  // an unquoted text inside [] or {}, where a comma ends it
  std::string text;
  std::vector<Pointer> items;
  std::vector<Entry> entries;  // with distinct keys, and "<<" merged
};

class YamlError : public std::runtime_error {
 public:
  template <class... Parts>
  explicit YamlError(std::int32_t line, const Parts&... parts)
      : std::runtime_error(concat(parts...)), line_(line) {}

  std::int32_t line() const { return line_; }

 private:
  std::int32_t line_;
};

// The one document in `text`, which is a null node if there is none. Throws YamlError.
YamlNode::Pointer parse_yaml(std::string_view text);

}  // namespace tileyard::workflow
