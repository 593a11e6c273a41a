#pragma once

#include "daemon/state/catalogue.h"
#include "daemon/state/checkpoint_order.h"
#include "daemon/state/membership.h"
#include "daemon/state/rebuild_queue.h"
#include "daemon/state/spill.h"

namespace tileyard {

// What jobs and transfers work with. Owned by the strand.
struct Resources {
  // `on_lease_end` runs after the lease's arrays are removed.
  Resources(Strand& strand, Settings chosen, const JournalContents& contents,
            const std::function<void(const std::string&)>& on_lease_end)
      : strand(strand),
        settings(std::move(chosen)),
        ledger(strand, settings.disks.journal, contents),
        archive(strand, settings, ledger),
        lineage(ledger, archive),
        membership(strand, settings, links, ledger),
        admission(strand, [this] { return catalogue.named_bytes(links.agents()); }),
        storages(links, admission, ledger),
        spill(strand, *this),
        leases(strand, ledger,
               [this, on_lease_end](const std::string& lease) {
                 catalogue.remove_leased(lease);
                 on_lease_end(lease);
               }),
        catalogue(leases, ledger),
        rebuilds(strand, *this),
        row(ledger, "cluster", "own", [this](stored::Row& filled) {
          record.set_id(settings.id);
          record.set_last_run(links.last_run());
          *filled.mutable_cluster() = record;
        }) {}

  // Numbers jobs, estimates and uploads.
  std::int64_t next_number() {
    record.set_last_number(record.last_number() + 1);
    row.touch();
    return record.last_number();
  }

  // Logs `text`, and shows it in place of the last about that topic. An empty one clears that.
  void warn(const std::string& topic, const std::string& text) {
    warnings.erase(topic);
    if (text.empty()) return;
    warnings[topic] = text;
    settings.log("warning: " + text);
  }

  Strand& strand;
  const Settings settings;
  Ledger ledger;
  Archive archive;
  Lineage lineage;
  AgentLinks links;
  Membership membership;
  Admission admission;
  Storages storages;
  Spill spill;
  Leases leases;
  Catalogue catalogue;
  RebuildQueue rebuilds;
  std::function<void(const std::shared_ptr<CheckpointOrder>&)> order_checkpoint;
  stored::Cluster record;
  Ledger::Row row;  // of `record`
  std::map<std::string, std::string> warnings;
};

}  // namespace tileyard
