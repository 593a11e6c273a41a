#include "daemon/jobs/unwritten.h"

#include <absl/strings/str_join.h>

#include "core/workflow/download_label.h"
#include "core/workflow/unwritten_name.h"
#include "daemon/memory/storage.h"

namespace tileyard {
namespace {

bool awaits_download(const v1::Array& array) {
  return !array.lease().empty() && array.labels().contains(kDownloadLabel);
}

// Returns "KEY as @NAME".
std::string keep(NamedArrays& arrays, const std::string& key, std::shared_ptr<const Contents> contents,
                 v1::Job& job) {
  v1::Array& kept = (*job.mutable_kept())[key];
  if (awaits_download(kept)) arrays.remove(kept.name()).IgnoreError();
  std::string name = unwritten_name(job.id(), key);
  while (arrays.entries().contains(name)) name += "_";
  const auto version = arrays.promise(name, "", {});
  arrays.fulfil(*version, std::move(contents));
  kept = version->description;
  return absl::StrCat(key, " as @", name);
}

std::vector<std::string> keep_downloads(NamedArrays& arrays, const Outputs& outputs, v1::Job& job) {
  std::vector<std::string> places;
  for (const auto& [key, contents] : outputs) {
    if (job.kept().contains(key) && awaits_download(job.kept().at(key)))
      places.push_back(keep(arrays, key, contents, job));
  }
  return places;
}

}  // namespace

std::string keep_unwritten(NamedArrays& arrays, const v1::Workflow& workflow, const Outputs& outputs,
                           v1::Job& job) {
  std::vector<std::string> places = keep_downloads(arrays, outputs, job);
  std::set<const Storage*> named;
  for (const auto& [name, version] : arrays.entries()) {
    for (const ArrayVersion* held = version.get(); held != nullptr; held = held->previous.get()) {
      for (const auto& storage : held->contents ? held->contents->storages : StorageList())
        named.insert(storage.get());
    }
  }
  for (const auto& [key, contents] : outputs) {
    const v1::Output& output = workflow.outputs().at(key);
    if (output.file().empty() || output.labels().contains(kTransientLabel)) continue;
    if (!output.keep().empty()) places.push_back(key + " as @" + output.keep());
    if (named.insert(contents->storages.front().get()).second)
      places.push_back(keep(arrays, key, contents, job));
  }
  return places.empty() ? "" : "; the cluster keeps " + absl::StrJoin(places, ", ");
}

void keep_unfetched(NamedArrays& arrays, const Outputs& outputs, v1::Job& job) {
  const std::vector<std::string> places = keep_downloads(arrays, outputs, job);
  if (places.empty()) return;
  v1::Scalar& warning = (*job.mutable_scalars())["warning"];
  warning.set_text(
      absl::StrCat(warning.text(), warning.text().empty() ? "" : " ",
                   "The command that was to write the job's files has gone, so the cluster keeps ",
                   absl::StrJoin(places, ", "), "."));
}

void keep_unfetched(NamedArrays& arrays, v1::Job& job) {
  Outputs outputs;
  for (const auto& [key, array] : job.kept()) {
    const auto entry = arrays.entries().find(array.name());
    if (entry != arrays.entries().end() && entry->second->contents) outputs[key] = entry->second->contents;
  }
  keep_unfetched(arrays, outputs, job);
}

}  // namespace tileyard
