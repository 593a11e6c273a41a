// Carries the arrays and the jobs from one epoch to the next, and from one daemon to the next.
#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/origins.h"
#include "daemon/jobs/jobs.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/loader.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuild.h"
#include "daemon/rebuild/rebuilder.h"
#include "daemon/recovery/checkpoints.h"
#include "daemon/recovery/safekeeping.h"
#include "daemon/settings/settings.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Follows the membership: when an epoch ends it takes all work off the agents, and when the next has formed
// it rebuilds the arrays and opens the cluster. Owned by the strand.
class Recovery : private Membership::Observer {
 public:
  struct Uses {
    Strand& strand;
    const Settings& settings;
    Warnings& warnings;
    ClusterRecord& record;
    ClusterFiles& cluster_files;
    Origins& origins;
    Membership& membership;
    Admission& admission;
    StorageTable& storages;
    Loader& loader;
    const NamedArrays& arrays;
    Rebuilder& rebuilder;
    Jobs& jobs;
    Checkpoints& checkpoints;
    Safekeeping& safekeeping;
  };

  explicit Recovery(const Uses& uses);

  // Lets the membership begin, once the journal's work is restored. `epoch` is the journal's latest, if it
  // has one.
  void begin(const stored::Epoch* epoch);

 private:
  void on_epoch_ended() override;
  bool can_go_on(const Membership::Standings& standings) const override;
  void on_rejoin(const Membership::Standings& standings) override;
  void on_formed(bool rejoined) override;
  void on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) override;
  void look();
  void report_losses();
  void open();

  const Uses uses_;
  bool has_opened_ = false;
  std::optional<Seconds> since_;  // when the last epoch ended, until the next opens
  std::unique_ptr<Rebuild> rebuild_;
  Waker waker_;
};

}  // namespace tileyard
