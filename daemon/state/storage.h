// The tiles that agents hold for the catalogue, which live as long as anything refers to them.
#pragma once

#include <memory>
#include <numeric>

#include "daemon/state/admission.h"
#include "daemon/state/agent_links.h"

namespace tileyard {

struct Storage {
  BytesByAgent bytes;
  Handle charge;
  Handle drop;

  Index total() const { return std::accumulate(bytes.begin(), bytes.end(), Index{0}); }
};

// An array or a record, with a share in its tiles. Immutable.
struct Contents {
  internal::StoredValue value;
  std::vector<std::shared_ptr<Storage>> storages;

  Index bytes() const;
  // The whole value if `field` is empty, and else that array of the record called `name`.
  absl::StatusOr<internal::StoredValue> select(const std::string& name, const std::string& field) const;
};

// The arrays of a value: one with an empty key, or else those of a record by field.
std::map<std::string, const internal::StoredArray*> arrays_of(const internal::StoredValue& value);

// Owned by the strand.
class Storages {
 public:
  Storages(AgentLinks& links, Admission& admission) : links_(links), admission_(admission) {}

  // Counts the value's tiles against the budgets, and has the agents drop them when the last Contents that
  // names them goes. Tiles that are known already are shared, and counted by their new layout.
  absl::StatusOr<std::shared_ptr<const Contents>> adopt(const internal::StoredValue& value);
  // On all agents together, of tiles that some Contents names.
  Index bytes_of(std::uint64_t id) const { return known_.at(id).lock()->total(); }

 private:
  std::shared_ptr<Storage> find_or_make(std::uint64_t id);

  AgentLinks& links_;
  Admission& admission_;
  absl::flat_hash_map<std::uint64_t, std::weak_ptr<Storage>> known_;
};

}  // namespace tileyard
