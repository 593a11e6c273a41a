#include "client/cli/terminal/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/control_characters.h"

namespace tileyard {

Json::Json(double value) {
  if (std::isfinite(value)) {
    text_ = nlohmann::json(value).dump();
  } else if (std::isnan(value)) {
    text_ = R"("NaN")";
  } else {
    text_ = value > 0 ? R"("Infinity")" : R"("-Infinity")";
  }
}

// A file's name need not be UTF-8.
Json::Json(const std::string& value)
    : text_(escape_controls_in_json(
          nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))) {}

Json::Json(const std::vector<Json>& items) : text_("[") {
  for (const Json& item : items) text_.append(text_.size() > 1 ? ", " : "").append(item.text_);
  text_ += ']';
}

void JsonObject::set(const std::string& key, Json value) {
  const auto found = std::ranges::find(members_, key, &Member::first);
  if (found == members_.end()) {
    members_.emplace_back(key, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

JsonObject::operator Json() const {
  Json json;
  json.text_ = "{";
  for (const auto& [key, value] : members_) {
    json.text_.append(json.text_.size() > 1 ? ", " : "")
        .append(Json(key).text_)
        .append(": ")
        .append(value.text_);
  }
  json.text_ += '}';
  return json;
}

}  // namespace tileyard
