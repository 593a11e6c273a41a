// Where the contents of arrays came from. Each storage holds its origin, and an origin holds those of its
// inputs, so exactly what a rebuild may need stays alive. Saving a storage gives it a new origin, and frees
// the old.
#pragma once

#include "daemon/durability/cluster_files.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/durability/spool_file.h"
#include "daemon/journal/changes.h"
#include "daemon/strand/handle.h"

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
  std::optional<JournalWriter::Row> row;

  std::int64_t number() const { return record.number(); }
  bool saved() const { return record.has_saved(); }
  bool lost() const { return record.has_lost(); }
  // Whether it only fills arrays, from what its workflow says, so that writing them out would gain nothing.
  bool only_generates() const;
  // `storage` is one of its arrays.
  const v1::Layout& layout_of(std::uint64_t storage) const;
};

// All origins that a storage, or another origin, still needs. Owned by the strand.
class Origins {
 public:
  using ByNumber = std::map<std::int64_t, Origin*>;

  Origins(JournalWriter& journal, ClusterFiles& cluster_files)
      : journal_(journal), cluster_files_(cluster_files) {}

  // Numbers `record`. It is lost from the start if its spool file or an input is, or if too many jobs are
  // remembered already.
  std::shared_ptr<Origin> add(stored::Origin record, std::shared_ptr<SpoolFile> spool = nullptr);
  // The caller holds them until their storages do.
  std::map<std::int64_t, std::shared_ptr<Origin>> restore(const JournalContents& contents);
  // Marks an origin that has turned out not to give its arrays back.
  void lose(Origin& origin, std::string_view why);

  std::shared_ptr<Origin> find(std::int64_t number) const { return shares_.at(number).lock(); }
  const ByNumber& all() const { return origins_; }
  // Whether a rebuild may have to read this input file.
  bool needs_file(const std::string& path) const;
  // Whether a recovery would repeat so many jobs that it is time for a checkpoint.
  bool has_many_jobs() const { return has_more_jobs_than(1); }

 private:
  std::shared_ptr<Origin> make(stored::Origin record, std::shared_ptr<SpoolFile> spool);
  std::string obstacle(const stored::Origin& record, const SpoolFile* spool) const;
  void destroy(Origin* origin);
  bool has_more_jobs_than(std::size_t times) const;

  JournalWriter& journal_;
  ClusterFiles& cluster_files_;
  ByNumber origins_;
  std::map<std::int64_t, std::weak_ptr<Origin>> shares_;
  std::int64_t last_number_ = 0;
  std::size_t recipes_ = 0;
  std::size_t recipe_bytes_ = 0;
  std::vector<std::shared_ptr<Origin>> unreferenced_;
  bool destroying_ = false;
};

}  // namespace tileyard
