// The names of arrays. A name leads to its latest version, which whoever arrives next binds to, so work takes
// effect in the order of its arrival however it overlaps.
#pragma once

#include <set>

#include "daemon/arrays/leases.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/labels.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/journal/changes.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// What a name holds from one upload or job to the next.
struct ArrayVersion {
  v1::Array description;                     // its state is that of this version
  std::shared_ptr<const Contents> contents;  // if READY
  std::shared_ptr<ArrayVersion> previous;    // what the name goes back to if this one is abandoned
  bool abandoned = false;
  bool given_up = false;  // to a routine that overwrote it, or for a later use of its name
  std::int64_t pins = 0;
  std::int64_t paused_maker = 0;        // the job that has promised it, while that is paused
  std::set<std::int64_t> paused_users;  // those of the pins that are paused jobs'
  Signal changed;                       // it has settled, or has one pin left
  std::int64_t number = 0;
  std::optional<JournalWriter::Row> row;

  // With the layouts and the place that its tiles have now.
  v1::Array describe() const;
  bool pending() const { return description.state() == v1::Array::PENDING; }
  // Why its tiles could not be brought back when that was last tried.
  absl::Status loss() const;
  // An error if it is pending, and waiting for it would be waiting for a paused job.
  absl::Status check_not_paused() const;
  absl::Status error() const {
    return description.state() == v1::Array::FAILED ? as_status(description.error()) : absl::OkStatus();
  }
};

// For work that would wait for ever.
absl::Status held_by_paused_job(const std::string& name, std::int64_t job);

// Keeps a version's tiles alive, and makes a later writer wait.
Handle pin(const std::shared_ptr<ArrayVersion>& version);

// "NAME" or "NAME.FIELD".
struct ArrayPath {
  std::string name;
  std::string field;

  static absl::StatusOr<ArrayPath> parse(const std::string& text);
};

// Says which version each name has, and what it goes back to if that is abandoned. Owned by the strand.
class NamedArrays {
 public:
  using Entries = std::map<std::string, std::shared_ptr<ArrayVersion>>;

  using Versions = std::map<std::int64_t, std::shared_ptr<ArrayVersion>>;

  NamedArrays(const Leases& leases, JournalWriter& journal) : leases_(leases), journal_(journal) {}

  // Returns all versions, by number, for the jobs that are bound to them.
  Versions restore(const JournalContents& contents, const StorageTable& storages);
  // Names the arrays that are lost, in a sentence, if there are any.
  std::string describe_losses() const;

  const Entries& entries() const { return entries_; }
  absl::StatusOr<std::shared_ptr<ArrayVersion>> find(const std::string& name) const;
  absl::Status remove(const std::string& name);
  // A job consumes the version, which loses its name, if it still has that.
  void take(const std::shared_ptr<ArrayVersion>& version);
  // Removes the arrays of a lease that has ended. A pending one goes when it settles.
  void remove_leased(const std::string& lease);
  // The bytes of the READY arrays that have names, as far as they are in memory.
  BytesByAgent named_bytes(std::int32_t agents) const;

  // Whether `promise` may be called with these.
  absl::Status check_new(const std::string& name, const std::string& lease, const Labels& labels) const;
  // Gives the name a PENDING version, which the caller must settle in one of the ways below.
  std::shared_ptr<ArrayVersion> promise(const std::string& name, const std::string& lease,
                                        const Labels& labels);

  void fulfil(ArrayVersion& version, std::shared_ptr<const Contents> contents);
  // Nothing was changed. Those bound to the version fail with `cause`, and the name goes back to what it
  // held. If it held nothing it goes, unless a lease will remove it later: then it stays, to report the
  // cause.
  void abandon(ArrayVersion& version, const absl::Status& cause);
  // The same, for an upload that broke off.
  void abandon_upload(ArrayVersion& version);
  // The tiles are half written: the name stays, as FAILED.
  void spoil(ArrayVersion& version, const absl::Status& error);
  // A job that took the version's name away has failed. The name comes back, unless it has been given other
  // contents, or deleted, since.
  void give_back(std::shared_ptr<ArrayVersion> version);
  // The tiles belong to something else now: the name goes.
  void give_up(ArrayVersion& version, const absl::Status& error);

 private:
  std::shared_ptr<ArrayVersion> make_version(std::int64_t number);
  void settle(ArrayVersion& version, const absl::Status& error);
  void supersede_taken(const ArrayVersion& later);
  void bind(const std::string& name, std::shared_ptr<ArrayVersion> version);
  Entries::iterator unbind(Entries::iterator entry);

  const Leases& leases_;
  JournalWriter& journal_;
  std::int64_t last_version_ = 0;
  Entries entries_;
  std::multimap<std::string, std::weak_ptr<ArrayVersion>> taken_;  // those that could be given back
  std::map<std::string, JournalWriter::Row> rows_;                 // one for each entry
};

}  // namespace tileyard
