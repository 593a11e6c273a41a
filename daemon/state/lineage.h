// Where the contents of arrays came from. Each storage holds its origin, and an origin holds those of its
// inputs, so exactly what a rebuild may need stays alive. Saving a storage gives it a new origin, and frees
// the old.
#pragma once

#include "daemon/state/spool_file.h"

namespace tileyard {

// Counts the epochs in which a job has crashed an agent. It gets one more try after the first.
struct Crashes {
  std::int32_t count = 0;
  std::int64_t epoch = 0;

  // True if that was one too many.
  bool add(std::int64_t in_epoch) {
    if (std::exchange(epoch, in_epoch) != in_epoch) ++count;
    return count > 1;
  }
};

struct Origin {
  stored::Origin record;
  std::vector<std::shared_ptr<Origin>> needs;
  std::shared_ptr<SpoolFile> spool;
  Handle files;
  Crashes crashes;  // while it is being repeated
  std::size_t bytes = 0;
  std::optional<Ledger::Row> row;

  std::int64_t number() const { return record.number(); }
  bool saved() const { return record.has_saved(); }
  bool lost() const { return record.has_lost(); }
  // Whether it only fills arrays, from what its workflow says, so that writing them out would gain nothing.
  bool only_generates() const;
  // `storage` is one of its arrays.
  const v1::Layout& layout_of(std::uint64_t storage) const;
};

// Owned by the strand.
class Lineage {
 public:
  using ByNumber = std::map<std::int64_t, Origin*>;

  Lineage(Ledger& ledger, Archive& archive) : ledger_(ledger), archive_(archive) {}

  // Numbers `record`. It is lost from the start if its spool file or an input is, or if the lineage is full.
  std::shared_ptr<Origin> add(stored::Origin record, std::shared_ptr<SpoolFile> spool = nullptr);
  // The caller holds them until their storages do.
  std::map<std::int64_t, std::shared_ptr<Origin>> restore(const JournalContents& contents);
  // It has turned out that there is no way.
  void lose(Origin& origin, std::string_view why);

  std::shared_ptr<Origin> find(std::int64_t number) const { return shares_.at(number).lock(); }
  const ByNumber& all() const { return origins_; }
  // Whether a rebuild may have to read this input file.
  bool needs_file(const std::string& path) const;
  // Whether it is time for a checkpoint to shorten it.
  bool is_long() const { return longer_than(1); }

 private:
  std::shared_ptr<Origin> make(stored::Origin record, std::shared_ptr<SpoolFile> spool);
  std::string obstacle(const stored::Origin& record, const SpoolFile* spool) const;
  void destroy(Origin* origin);
  bool longer_than(std::size_t times) const;

  Ledger& ledger_;
  Archive& archive_;
  ByNumber origins_;
  std::map<std::int64_t, std::weak_ptr<Origin>> shares_;
  std::int64_t last_number_ = 0;
  std::size_t recipes_ = 0;
  std::size_t recipe_bytes_ = 0;
  std::vector<std::shared_ptr<Origin>> doomed_;
  bool destroying_ = false;
};

}  // namespace tileyard
