#include "client/cli/jobs/paging_outlook.h"

#include <absl/strings/str_cat.h>

#include "core/byte_count.h"
#include "core/plan/paging_shares.h"

namespace tileyard {

void add_paging(const LocalSurvey& found, std::int64_t agents, bool may_page, Report& report) {
  const v1::Estimate& estimate = found.result.estimate();
  const auto most = [](const auto& bytes) { return bytes.empty() ? 0 : std::ranges::max(bytes); };
  const auto size = [](Index bytes) { return format_bytes(static_cast<double>(bytes)); };
  const Index arrays = most(estimate.array_bytes()) + most(estimate.input_bytes());
  report.json.set("pages", false);
  if (arrays + estimate.task_bytes() <= found.memory) return;

  const PagingShares shares(
      {estimate.largest_task_bytes(), estimate.task_bytes(), estimate.largest_tile_bytes(),
       estimate.team_bytes(), estimate.team_array_bytes()},
      static_cast<std::int32_t>(agents), found.memory);
  const std::string has = absl::StrCat("an agent has ", size(found.memory), " of memory");
  std::string refusal;
  if (!may_page)
    refusal = absl::StrCat(has, ", and the job is told not to page");
  else if (arrays + shares.copies + estimate.largest_task_bytes() > found.memory + found.disk)
    refusal = absl::StrCat(has, " and ", size(found.disk), " of disk");
  else if (shares.least > found.memory)
    refusal = absl::StrCat(has, ", and needs ", size(shares.least), " even to page");
  if (refusal.empty())
    report.json.set("pages", true);
  else
    report.json.set("refusal", refusal);
  absl::StrAppend(
      &report.text,
      refusal.empty() ? "It would page to disk, since " + has : "It would be refused, since " + refusal,
      ".\n");
}

}  // namespace tileyard
