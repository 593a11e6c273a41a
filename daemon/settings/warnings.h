#pragma once

#include <map>
#include <string>

#include "daemon/settings/settings.h"

namespace tileyard {

// The warnings that `tileyard status` shows: the latest about each topic. Owned by the strand.
class Warnings {
 public:
  explicit Warnings(const Settings& settings) : settings_(settings) {}

  // Logs `text`, and shows it in place of the last about that topic. An empty one clears that.
  void set(const std::string& topic, const std::string& text) {
    by_topic_.erase(topic);
    if (text.empty()) return;
    by_topic_[topic] = text;
    settings_.log("warning: " + text);
  }
  const std::map<std::string, std::string>& by_topic() const { return by_topic_; }

 private:
  const Settings& settings_;
  std::map<std::string, std::string> by_topic_;
};

}  // namespace tileyard
