// What the user gave a command.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tileyard {

// Values go by an option's last name ("--output") or a positional argument's ("FILE"). One that the command
// does not take counts as not given. The typed getters throw a Failure that names the option, so read them
// before any work begins.
class Arguments {
 public:
  static constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

  void add(const std::string& name, std::string value) { values_[name].push_back(std::move(value)); }

  bool has(std::string_view name) const { return values_.contains(name); }
  std::vector<std::string> all(std::string_view name) const;
  std::string text(std::string_view name, const std::string& fallback = "") const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least,
                                      std::int64_t most = kNoLimit) const;
  // Finite, and not negative.
  std::optional<double> number(std::string_view name) const;
  // Empty if it is not given.
  std::string choice(std::string_view name, const std::vector<std::string>& choices) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

}  // namespace tileyard
