#pragma once

#include "daemon/state/catalogue.h"
#include "daemon/state/membership.h"

namespace tileyard {

// What jobs and transfers work with. Owned by the strand.
struct Resources {
  // `on_lease_end` runs after the lease's arrays are removed.
  Resources(Strand& strand, Settings chosen, const std::function<void(const std::string&)>& on_lease_end)
      : strand(strand),
        settings(std::move(chosen)),
        links(settings.agents),
        membership(strand, settings, links),
        admission(strand, [this] { return catalogue.named_bytes(links.agents()); }),
        storages(links, admission),
        leases(strand,
               [this, on_lease_end](const std::string& lease) {
                 catalogue.remove_leased(lease);
                 on_lease_end(lease);
               }),
        catalogue(leases) {}

  // Numbers jobs, estimates and uploads.
  std::int64_t next_number() { return ++last_number; }

  Strand& strand;
  const Settings settings;
  AgentLinks links;
  Membership membership;
  Admission admission;
  Storages storages;
  Leases leases;
  Catalogue catalogue;
  std::int64_t last_number = 0;
};

}  // namespace tileyard
