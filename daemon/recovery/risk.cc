#include "daemon/recovery/risk.h"

#include "daemon/calls/limits.h"

namespace tileyard {

v1::Risk risk_of(const Origins& origins, const NamedArrays& arrays, const Jobs& jobs) {
  v1::Risk risk;
  const auto irreplaceable = [](const auto& storage) {
    return storage->on_agents() && storage->origin->lost();
  };
  for (const auto& [name, version] : arrays.entries()) {
    if (!version->contents || std::ranges::none_of(version->contents->storages, irreplaceable)) continue;
    risk.set_array_count(risk.array_count() + 1);
    if (std::cmp_less(risk.arrays_size(), kMaxNamesShown)) risk.add_arrays(name);
  }
  std::set<std::string> files;
  double seconds = 0;
  for (const auto& [number, origin] : origins.all()) {
    if (!origin->record.has_job()) continue;
    risk.set_jobs(risk.jobs() + 1);
    seconds += origin->record.job().seconds();
    for (const auto& [path, mark] : origin->record.job().files()) files.insert(path);
  }
  for (const auto& [id, job] : jobs.unfinished()) seconds += job->run->time_at_risk().count();
  risk.set_seconds(seconds);
  risk.set_files(std::ssize(files));
  return risk;
}

}  // namespace tileyard
