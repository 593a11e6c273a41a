// The tiles that agents hold for kept arrays, which live as long as anything refers to them.
#pragma once

#include <memory>
#include <numeric>

#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/journal/changes.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/admission.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"
#include "proto/storage_numbers.h"

namespace tileyard {

struct Storage {
  enum class Place : std::uint8_t {
    nowhere,  // between two epochs
    agents,   // in their memory, or paged out to their disks
    loading,
    away,  // its origin has it: in files, or as an upload or a job to repeat
  };
  // Ids from here on are those of temporaries, which hold a rebuild's intermediate results and are in no
  // journal.
  static constexpr std::uint64_t kFirstTemporary = std::uint64_t{1} << 63;

  std::uint64_t id = 0;
  v1::Layout layout;
  BytesByAgent bytes;
  Place place = Place::nowhere;
  bool wanted = false;             // the recovery under way is to bring it back
  bool rebuilding = false;         // a rebuild has it, so nobody else may
  std::uint64_t saved_as = 0;      // the id that the files of its origin know it by
  std::shared_ptr<Origin> origin;  // null until the upload or job that makes it has succeeded
  bool writing = false;            // a job has it, so it may differ from what its origin gives
  std::int32_t users = 0;          // who need it on the agents
  std::int32_t holders = 0;        // those of them who need all of it in memory
  std::int32_t saves = 0;          // under way, which a writer must wait for
  std::set<AgentId> paged_out_on;
  bool damaged = false;  // on an agent's disk, so it goes back to its origin once nobody uses it
  Index packed_bytes = 0;
  absl::Status error;     // why the last attempt to bring it back failed
  std::string lost_with;  // the agent that it was lost with, if that is known
  Signal changed;         // a load or a save has ended
  Handle charge;
  Handle held_charge;
  Handle drop;
  std::optional<JournalWriter::Row> row;

  Index total() const { return std::accumulate(bytes.begin(), bytes.end(), Index{0}); }
  bool on_agents() const { return place == Place::agents || place == Place::loading; }
  bool left_away() const { return !on_agents() && !wanted; }
  bool spilled() const { return left_away() || !paged_out_on.empty(); }
  bool temporary() const { return id >= kFirstTemporary; }
  // False if it is on the agents, or only has to be read from files.
  bool needs_rebuild() const { return rebuilding || (!on_agents() && (!origin->saved() || !error.ok())); }
  // Why the array `name` cannot be had, if that is down to this.
  absl::Status loss(const std::string& name) const;
  bool can_be_saved() const { return place == Place::agents && origin && !writing; }
  stored::Tiles tiles() const {
    stored::Tiles tiles;
    tiles.set_storage(id);
    *tiles.mutable_layout() = layout;
    return tiles;
  }
};

using StorageList = std::vector<std::shared_ptr<Storage>>;

// Whether one of them is being saved, which a writer must wait for. `wake` then follows a change.
bool being_saved(const StorageList& storages, const Wake& wake);

// An array or a record, with a share in its tiles. Immutable.
struct Contents {
  internal::StoredValue value;  // with the layouts of the epoch that made it
  StorageList storages;

  Index bytes() const;
  // With the layouts of this epoch.
  internal::StoredValue current() const;
  // The whole value if `field` is empty, and else that array of the record called `name`.
  absl::StatusOr<internal::StoredValue> select(const std::string& name, const std::string& field) const;
};

// The arrays of a value: one with an empty key, or else those of a record by field.
std::map<std::string, const internal::StoredArray*> arrays_of(const internal::StoredValue& value);
// Lets `change` alter each.
void change_arrays(internal::StoredValue& value, const std::function<void(internal::StoredArray&)>& change);
// A layout that was resolved for another number of agents, resolved for `agents`.
Layout layout_for_agents(v1::Layout layout, std::int32_t agents);

// All storages by id, with the memory that each takes. Owned by the strand.
class StorageTable : private JobListener {
 public:
  StorageTable(AgentLinks& links, Admission& admission, JournalWriter& journal)
      : links_(links),
        admission_(admission),
        journal_(journal),
        listening_(links.listen(0, *this, AgentLinks::Topic::places)) {}

  // Counts the value's tiles against the budgets, and has the agents drop them when the last Contents that
  // names them goes. Tiles that are known already are shared, and counted by their new layout.
  absl::StatusOr<std::shared_ptr<const Contents>> adopt(const internal::StoredValue& value);
  // The caller holds them until some Contents does. They are nowhere yet.
  StorageList restore(const JournalContents& contents, Origins& origins, std::int32_t agents);
  // Of storages that are known.
  std::shared_ptr<const Contents> contents_of(const internal::StoredValue& value) const;
  std::shared_ptr<Storage> find(std::uint64_t id) const { return known_.at(id).lock(); }
  // By id.
  StorageList all() const;
  // The length of a BytesByAgent in this epoch.
  std::int32_t agent_count() const { return links_.agents(); }

  void set_origin(Storage& storage, std::shared_ptr<Origin> origin);
  void lay_out(Storage& storage, const Layout& layout);
  // Only notes the place, and counts the memory.
  void move(Storage& storage, Storage::Place place);
  void charge_memory(Storage& storage) { storage.held_charge = admission_.charge({.memory = storage.bytes}); }
  // What a packed array has turned out to take.
  void measure(Storage& storage, Index packed_bytes);
  // It follows news of which storages are paged out.
  Signal& paged() { return paged_; }
  // Has the agents drop these tiles.
  void drop(std::uint64_t id);
  // The same, for a storage that goes back to what its origin has. It is not being loaded.
  void drop_from_agents(Storage& storage);
  void drop_if_damaged(Storage& storage);

  // The base of as many new temporary ids as a job may need.
  std::uint64_t temporary_base() { return Storage::kFirstTemporary + storage_base(++temporaries_); }
  // A temporary that stands for `id` in the files of `origin`.
  std::shared_ptr<Storage> borrow_saved(std::uint64_t id, const std::shared_ptr<Origin>& origin);
  // The tiles of a temporary, which is on the agents, become those of `target`, which is not.
  void rename(Storage& temporary, Storage& target);

 private:
  std::shared_ptr<Storage> find_or_make(std::uint64_t id);
  void on_message(AgentId agent, internal::AgentMessage& message) override;

  AgentLinks& links_;
  Admission& admission_;
  JournalWriter& journal_;
  std::map<std::uint64_t, std::weak_ptr<Storage>> known_;
  std::int64_t temporaries_ = 0;
  Signal paged_;
  Handle listening_;
};

}  // namespace tileyard
