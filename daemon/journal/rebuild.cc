#include "daemon/journal/rebuild.h"

#include <algorithm>
#include <optional>

namespace tileyard {
namespace {

using Log = std::map<std::int64_t, Derivation>;
using Arrays = std::set<StorageVersion>;

// Fills in `lost` and `repeated`.
Rebuild slice(const Log& log, const Arrays& saved, const Arrays& needed, const Arrays& present) {
  const auto at_hand = [&](const StorageVersion& array) {
    return saved.contains(array) || present.contains(array);
  };
  // Forwards: for each entry, the one that keeps it from being repeated.
  std::map<std::int64_t, std::optional<std::int64_t>> obstacles;
  const auto obstacle_to = [&](const StorageVersion& array) -> std::optional<std::int64_t> {
    if (at_hand(array)) return std::nullopt;
    const auto maker = obstacles.find(array.version);
    if (maker == obstacles.end() || std::ranges::count(log.at(array.version).outputs, array.storage) == 0)
      return array.version;
    return maker->second;
  };
  for (const auto& [number, entry] : log) {
    std::optional<std::int64_t> obstacle;
    if (!entry.repeatable) obstacle = number;
    for (const StorageVersion& input : entry.inputs) {
      if (!obstacle) obstacle = obstacle_to(input);
    }
    obstacles[number] = obstacle;
  }

  Rebuild rebuild;
  std::vector<StorageVersion> wanted;
  for (const StorageVersion& array : needed) {
    if (const auto obstacle = obstacle_to(array)) {
      rebuild.lost[array] = *obstacle;
    } else {
      wanted.push_back(array);
    }
  }
  while (!wanted.empty()) {
    const StorageVersion array = wanted.back();
    wanted.pop_back();
    if (at_hand(array) || !rebuild.repeated.insert(array.version).second) continue;
    const std::vector<StorageVersion>& inputs = log.at(array.version).inputs;
    wanted.insert(wanted.end(), inputs.begin(), inputs.end());
  }
  return rebuild;
}

// A storage holds one version at a time, so one that is present must go if the steps need an earlier one.
bool remove_those_in_the_way(const Log& log, const Rebuild& rebuild, Arrays& present) {
  const std::size_t before = present.size();
  const auto remove_from = [&](std::uint64_t storage, std::int64_t version) {
    present.erase(present.lower_bound({storage, version}), present.lower_bound({storage + 1, 0}));
  };
  for (const std::int64_t number : rebuild.repeated) {
    for (const StorageVersion& input : log.at(number).inputs) remove_from(input.storage, input.version + 1);
    for (const std::uint64_t storage : log.at(number).outputs) remove_from(storage, number);
  }
  return present.size() != before;
}

// Writes the steps, and follows what the agents hold.
class Schedule {
 public:
  Schedule(Rebuild& rebuild, const Arrays& present) : rebuild_(rebuild) {
    for (const StorageVersion& array : present) held_[array.storage] = array.version;
  }

  bool holds(const StorageVersion& array) const {
    const auto found = held_.find(array.storage);
    return found != held_.end() && found->second == array.version;
  }

  void drop(const StorageVersion& array) {
    if (!holds(array)) return;
    held_.erase(array.storage);
    add(RebuildStep::Kind::drop, array);
  }

  void provide(const StorageVersion& array) {
    if (holds(array)) return;
    if (held_.contains(array.storage)) drop({array.storage, held_[array.storage]});
    held_[array.storage] = array.version;
    rebuild_.loaded.insert(array);
    add(RebuildStep::Kind::load, array);
  }

  void repeat(std::int64_t number, const Derivation& entry) {
    for (const StorageVersion& input : entry.inputs) provide(input);
    rebuild_.steps.push_back({RebuildStep::Kind::repeat, {}, number});
    for (const std::uint64_t storage : entry.outputs) held_[storage] = number;
  }

 private:
  void add(RebuildStep::Kind kind, const StorageVersion& array) {
    if (rebuild_.steps.empty() || rebuild_.steps.back().kind != kind) rebuild_.steps.push_back({kind, {}, 0});
    rebuild_.steps.back().arrays.push_back(array);
  }

  Rebuild& rebuild_;
  std::map<std::uint64_t, std::int64_t> held_;
};

}  // namespace

Rebuild plan_rebuild(const Log& log, const Arrays& saved, const Arrays& needed, const Arrays& present,
                     bool frugal) {
  Arrays usable = present;
  Rebuild rebuild = slice(log, saved, needed, usable);
  while (remove_those_in_the_way(log, rebuild, usable)) rebuild = slice(log, saved, needed, usable);

  std::map<StorageVersion, std::int64_t> last_reader;
  for (const std::int64_t number : rebuild.repeated) {
    for (const StorageVersion& input : log.at(number).inputs) last_reader[input] = number;
  }
  Schedule schedule(rebuild, present);
  const auto is_read_next = [&](const StorageVersion& array, std::int64_t now) {
    const auto next = rebuild.repeated.upper_bound(now);
    return next != rebuild.repeated.end() && std::ranges::count(log.at(*next).inputs, array) > 0;
  };
  const auto drop_if_over = [&](const StorageVersion& array, std::int64_t now) {
    const auto reader = last_reader.find(array);
    const bool wanted = needed.contains(array) || (reader != last_reader.end() && reader->second > now);
    if (frugal && saved.contains(array) ? !is_read_next(array, now) : !wanted) schedule.drop(array);
  };
  for (const StorageVersion& array : present) {
    if (!usable.contains(array)) schedule.drop(array);
    drop_if_over(array, 0);
  }
  for (const std::int64_t number : rebuild.repeated) {
    const Derivation& entry = log.at(number);
    schedule.repeat(number, entry);
    for (const StorageVersion& input : entry.inputs) drop_if_over(input, number);
    for (const std::uint64_t storage : entry.outputs) drop_if_over({storage, number}, number);
  }
  for (const StorageVersion& array : needed) {
    if (saved.contains(array)) schedule.provide(array);
  }
  // This is the case only if `needed` names a version that a later entry has overwritten.
  for (const StorageVersion& array : needed) {
    if (!schedule.holds(array)) rebuild.lost.try_emplace(array, array.version);
  }
  return rebuild;
}

}  // namespace tileyard
