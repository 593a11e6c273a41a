#pragma once

#include "daemon/arrays/leases.h"
#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/jobs/jobs.h"
#include "daemon/journal/changes.h"
#include "daemon/memory/storage.h"

namespace tileyard {

// Takes over the leases, arrays and jobs that an earlier daemon has left in its journal. No tile is in memory
// yet, and an upload that was under way is abandoned. Call once, within the turn that makes the cluster.
void restore_work(const JournalContents& contents, JournalWriter& journal, Origins& origins,
                  StorageTable& storages, Leases& leases, NamedArrays& arrays, Jobs& jobs);

// The latest epoch in the journal, or null.
const stored::Epoch* earlier_epoch(const JournalContents& contents);

}  // namespace tileyard
