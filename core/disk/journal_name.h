#pragma once

namespace tileyard {

// The daemon's journal in the cluster directory. It is there for as long as that may hold work to resume.
inline constexpr const char* kJournalFile = "journal.db";

}  // namespace tileyard
