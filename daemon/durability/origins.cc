#include "daemon/durability/origins.h"

#include "core/check.h"
#include "daemon/calls/limits.h"

namespace tileyard {
namespace {

// No more jobs are remembered than this many times the number that calls for a checkpoint.
constexpr std::size_t kTimesManyWhenFull = 4;

}  // namespace

const v1::Layout& Origin::layout_of(std::uint64_t storage) const {
  const auto found = std::ranges::find(record.arrays(), storage, &stored::Tiles::storage);
  check(found != record.arrays().end(), "an origin lists the storages that hold it");
  return found->layout();
}

bool Origin::only_generates() const {
  const stored::Recipe& recipe = record.job();
  return record.has_job() && recipe.inputs().empty() && recipe.files().empty() && !recipe.has_batches() &&
         recipe.workflow().steps().empty();
}

std::shared_ptr<Origin> Origins::add(stored::Origin record, std::shared_ptr<SpoolFile> spool) {
  record.set_number(++last_number_);
  if (const std::string why = obstacle(record, spool.get()); !why.empty()) {
    record.set_lost(why);
    spool = nullptr;
  }
  return make(std::move(record), std::move(spool));
}

std::string Origins::obstacle(const stored::Origin& record, const SpoolFile* spool) const {
  if (spool != nullptr && !spool->status().ok()) return std::string(spool->status().message());
  for (const auto& [storage, number] : record.job().origins()) {
    if (const Origin& input = *origins_.at(number); input.lost()) return input.record.lost();
  }
  if (record.has_job() && has_more_jobs_than(kTimesManyWhenFull))
    return "more jobs had run since the last checkpoint than the cluster remembers";
  return "";
}

std::map<std::int64_t, std::shared_ptr<Origin>> Origins::restore(const JournalContents& contents) {
  std::map<std::int64_t, const stored::Origin*> records;
  for_each_row(contents, stored::Row::kOrigin,
               [&](const stored::Row& row) { records[row.origin().number()] = &row.origin(); });
  std::map<std::int64_t, std::shared_ptr<Origin>> origins;
  for (const auto& [number, record] : records) {
    const stored::Spooled& spooled = record->has_upload() ? record->upload() : record->job().batches();
    last_number_ = number;
    origins[number] =
        make(*record, spooled.number() == 0
                          ? nullptr
                          : std::make_shared<SpoolFile>(cluster_files_, spooled.number(), spooled.records()));
  }
  return origins;
}

std::shared_ptr<Origin> Origins::make(stored::Origin record, std::shared_ptr<SpoolFile> spool) {
  std::shared_ptr<Origin> origin(new Origin, [this](Origin* last) { destroy(last); });
  origin->record = std::move(record);
  origin->spool = std::move(spool);
  for (const auto& [storage, number] : origin->record.job().origins())
    origin->needs.push_back(shares_.at(number).lock());
  if (origin->saved()) origin->files = cluster_files_.keep(origin->record.saved());
  if (origin->record.has_job()) {
    origin->files = cluster_files_.keep_links(origin->record.job().input_links());
    origin->bytes = origin->record.ByteSizeLong();
    recipe_bytes_ += origin->bytes;
    ++recipes_;
  }
  origin->row.emplace(journal_, "origin", origin->number(),
                      [raw = origin.get()](stored::Row& row) { *row.mutable_origin() = raw->record; });
  origins_[origin->number()] = origin.get();
  shares_[origin->number()] = origin;
  return origin;
}

bool Origins::needs_file(const std::string& path) const {
  return std::ranges::any_of(
      origins_, [&](const auto& entry) { return entry.second->record.job().files().contains(path); });
}

void Origins::lose(Origin& origin, std::string_view why) {
  origin.record.set_lost(why);
  origin.row->touch();
}

// In a loop, since a chain of jobs may be longer than the stack is deep.
void Origins::destroy(Origin* origin) {
  origins_.erase(origin->number());
  shares_.erase(origin->number());
  recipes_ -= origin->bytes > 0 ? 1 : 0;
  recipe_bytes_ -= origin->bytes;
  std::ranges::move(origin->needs, std::back_inserter(unreferenced_));
  delete origin;
  if (std::exchange(destroying_, true)) return;
  while (!unreferenced_.empty()) {
    const std::shared_ptr<Origin> next = std::move(unreferenced_.back());
    unreferenced_.pop_back();
  }
  destroying_ = false;
}

bool Origins::has_more_jobs_than(std::size_t times) const {
  return recipes_ > times * kManyJobsToRepeat || recipe_bytes_ > times * kManyBytesToRepeat;
}

}  // namespace tileyard
