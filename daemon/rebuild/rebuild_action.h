// The ways to put arrays back on the agents. Each claims its memory as a job does, so idle arrays make way.
#pragma once

#include "daemon/durability/origins.h"
#include "daemon/execution/dispatcher.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/loader.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/reservation.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Gets the arrays of one origin back. Destroy it only after its outcome, or with its epoch. Owned by the
// strand.
class RebuildAction {
 public:
  // By the id that the origin knows each by. The storages are temporaries, or the arrays themselves.
  using Arrays = std::map<std::uint64_t, std::shared_ptr<Storage>>;

  virtual ~RebuildAction() = default;

  // Goes as far as it can, and returns whether it is over. Its `wake` asks for another call.
  virtual absl::StatusOr<bool> advance() = 0;
  // If it has succeeded: temporaries in memory, with the arrays of the origin.
  const Arrays& made() const { return made_; }

 protected:
  Arrays made_;
};

// Makes the action for each kind of origin. Owned by the strand.
class RebuildActions {
 public:
  RebuildActions(Strand& strand, AgentLinks& links, Admission& admission, StorageTable& storages,
                 Loader& loader, Dispatcher& dispatcher)
      : strand_(strand),
        links_(links),
        admission_(admission),
        storages_(storages),
        loader_(loader),
        dispatcher_(dispatcher) {}

  // Reads storages whose origin is saved. Each is then in memory, or has an error.
  std::unique_ptr<RebuildAction> load(StorageList storages, const Wake& wake) const;
  // Sends an upload again, from the spool.
  std::unique_ptr<RebuildAction> upload(const Origin& origin, const Wake& wake) const;
  // Runs a job again.
  std::unique_ptr<RebuildAction> repeat(const Origin& origin, RebuildAction::Arrays inputs,
                                        const Wake& wake) const;

  // Whether an action could have so much memory with nothing paged out.
  bool has_room_for(const BytesByAgent& bytes) const { return admission_.has_memory_for(bytes); }

 private:
  std::unique_ptr<Reservation> reservation(StorageList inputs, const Wake& wake) const {
    return std::make_unique<Reservation>(strand_, admission_, storages_, loader_, std::move(inputs), wake);
  }

  Strand& strand_;
  AgentLinks& links_;
  Admission& admission_;
  StorageTable& storages_;
  Loader& loader_;
  Dispatcher& dispatcher_;
};

}  // namespace tileyard
