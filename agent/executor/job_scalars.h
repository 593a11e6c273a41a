// The numbers and texts that a job's program has reported.
#pragma once

#include <tileyard/value.h>

#include <map>
#include <string>

namespace tileyard {

// It belongs to whoever is driving the job.
class JobScalars {
 public:
  using Map = std::map<std::string, Value, std::less<>>;

  // So that a job's scalars fit in a heartbeat.
  static constexpr std::size_t kMostNames = 1000;
  static constexpr std::size_t kMostBytes = 1000;  // of a name, and of a text

  // Cuts a long text short. Returns false if the name is too long, or one too many.
  bool set(std::string_view name, Value scalar) {
    if (scalar.is_text() && scalar.text().size() > kMostBytes) scalar = scalar.text().substr(0, kMostBytes);
    if (const auto known = values_.find(name); known != values_.end()) {
      known->second = std::move(scalar);
      return true;
    }
    if (values_.size() == kMostNames || name.size() > kMostBytes) return false;
    values_.emplace(name, std::move(scalar));
    return true;
  }
  const Map& values() const { return values_; }

 private:
  Map values_;
};

}  // namespace tileyard
