// The names of arrays. A name leads to its latest version, which whoever arrives next binds to, so work takes
// effect in the order of its arrival however it overlaps.
#pragma once

#include "daemon/state/description.h"
#include "daemon/state/leases.h"
#include "daemon/state/storage.h"

namespace tileyard {

// What a name holds from one upload or job to the next.
struct ArrayVersion {
  v1::Array description;                     // its state is that of this version
  std::shared_ptr<const Contents> contents;  // if READY
  std::shared_ptr<ArrayVersion> previous;    // what the name goes back to if this one is abandoned
  bool abandoned = false;
  bool given_up = false;  // to a routine that overwrote it
  std::int64_t pins = 0;
  Signal changed;  // it has settled, or has one pin left

  bool pending() const { return description.state() == v1::Array::PENDING; }
  absl::Status error() const {
    return description.state() == v1::Array::FAILED ? as_status(description.error()) : absl::OkStatus();
  }
};

// Keeps a version's tiles alive, and makes a later writer wait.
Handle pin(const std::shared_ptr<ArrayVersion>& version);

// "NAME" or "NAME.FIELD".
struct ArrayPath {
  std::string name;
  std::string field;

  static absl::StatusOr<ArrayPath> parse(const std::string& text);
};

// Owned by the strand.
class Catalogue {
 public:
  using Entries = std::map<std::string, std::shared_ptr<ArrayVersion>>;

  explicit Catalogue(const Leases& leases) : leases_(leases) {}

  const Entries& entries() const { return entries_; }
  absl::StatusOr<std::shared_ptr<ArrayVersion>> find(const std::string& name) const;
  absl::Status remove(const std::string& name);
  // Removes the arrays of a lease that has ended. A pending one goes when it settles.
  void remove_leased(const std::string& lease);
  // The bytes of the READY arrays that have names.
  BytesByAgent named_bytes(std::int32_t agents) const;

  // Whether `promise` may be called with these.
  absl::Status check_new(const std::string& name, const std::string& lease, const Labels& labels) const;
  // Gives the name a PENDING version, which the caller must settle in one of the four ways below.
  std::shared_ptr<ArrayVersion> promise(const std::string& name, const std::string& lease,
                                        const Labels& labels);

  void fulfil(ArrayVersion& version, std::shared_ptr<const Contents> contents);
  // Nothing was changed. Those bound to the version fail with `cause`, and the name goes back to what it
  // held. If it held nothing it goes, unless a lease will remove it later: then it stays, to report the
  // cause.
  void abandon(ArrayVersion& version, const absl::Status& cause);
  // The tiles are half written: the name stays, as FAILED.
  void spoil(ArrayVersion& version, const absl::Status& error);
  // The tiles belong to something else now: the name goes.
  void give_up(ArrayVersion& version, const absl::Status& error);

 private:
  void settle(ArrayVersion& version, const absl::Status& error);

  const Leases& leases_;
  Entries entries_;
};

}  // namespace tileyard
