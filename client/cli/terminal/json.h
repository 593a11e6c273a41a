// JSON to print. It cannot be read back, which keeps the JSON library out of this header.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tileyard {

// NOLINTBEGIN(google-explicit-constructor): values convert, so that an object reads like a literal.
class Json {
 public:
  Json() = default;  // null
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  // JSON has no number for them, so the texts "NaN", "Infinity" and "-Infinity" stand in, as in protobuf.
  Json(double value);
  Json(const std::string& value);
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  Json(const std::vector<Json>& items);

  // The list of convert(item) for each item.
  template <class Range, class Convert>
  static Json list(const Range& range, const Convert& convert) {
    std::vector<Json> items;
    items.reserve(range.size());
    for (const auto& item : range) items.push_back(convert(item));
    return items;
  }
  template <class Range>
  static Json list(const Range& range) {
    return list(range, [](const auto& item) { return Json(item); });
  }

  // On one line.
  const std::string& text() const { return text_; }

 private:
  friend class JsonObject;

  std::string text_ = "null";
};

// Keeps its members in the order in which they were first set.
class JsonObject {
 public:
  using Member = std::pair<std::string, Json>;

  JsonObject() = default;
  JsonObject(std::initializer_list<Member> members) : members_(members) {}

  void set(const std::string& key, Json value);
  operator Json() const;

 private:
  std::vector<Member> members_;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace tileyard
