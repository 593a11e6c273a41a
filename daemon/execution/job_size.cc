#include "daemon/execution/job_size.h"

#include <absl/strings/str_cat.h>

#include "core/byte_count.h"

namespace tileyard {

JobSize::JobSize(const v1::Estimate& estimate, const BytesByAgent& input_bytes, const Membership& membership,
                 Paging paging, const BytesByAgent& held_open)
    : array_bytes_(estimate.array_bytes().begin(), estimate.array_bytes().end()),
      needs_{estimate.largest_task_bytes(), estimate.task_bytes(), estimate.largest_tile_bytes(),
             estimate.team_bytes(), estimate.team_array_bytes()},
      // Agents that map each other's memory make no copies.
      copied_bytes_(membership.all_share_memory() ? 0 : estimate.task_bytes()),
      may_page_(paging != Paging::refused) {
  const std::int32_t agents = membership.agent_count();
  BytesByAgent memory = membership.budgets(), beside = memory;
  for (std::size_t agent = 0; agent < held_open.size(); ++agent) beside[agent] -= held_open[agent];
  if (may_page_ && std::ranges::min(membership.disk_budgets()) > 0 &&
      std::ranges::min(beside) >= PagingShares(needs_, agents, 0).least)
    memory = beside;
  array_bytes_.resize(agents);
  v1::Paging sizes;
  bool fits = paging != Paging::forced;
  for (std::int32_t agent = 0; agent < agents; ++agent) {
    const Index arrays = input_bytes[agent] + array_bytes_[agent];
    fits = fits && arrays + copied_bytes_ <= memory[agent];
    sizes.set_array_bytes(sizes.array_bytes() + std::min(arrays, INT64_MAX / agents));
    sizes.set_memory_bytes(sizes.memory_bytes() + memory[agent]);
    if (!membership.all_share_memory())
      slack_.push_back(kTuning.copy_slack(arrays, copied_bytes_, membership.cores_of(AgentId{agent})));
  }
  if (fits ? !estimate.compressed() : !may_page_) return;
  for (const Index bytes : memory) shares_.emplace_back(needs_, agents, bytes);
  if (!fits) paging_ = sizes;
}

Index JobSize::cache_bytes() const {
  if (!paging_) return 0;
  return std::ranges::min(shares_, {}, &PagingShares::cache).cache * std::ssize(shares_);
}

Admission::Request JobSize::request() const {
  Admission::Request request{.need = {array_bytes_, array_bytes_}};
  for (std::size_t agent = 0; agent < array_bytes_.size(); ++agent) {
    Index &memory = request.need.memory[agent], &total = request.need.total[agent];
    memory = pins() ? shares_[agent].claimed : memory + copied_bytes_;
    total += pins() ? shares_[agent].copies + needs_.task_bytes : copied_bytes_;
  }
  const auto size = [](Index bytes) { return format_bytes(static_cast<double>(bytes)); };
  if (!pins()) {
    request.slack = slack_;
    if (!may_page_)
      request.why_in_memory =
          "it was told not to page: allow that, or start the cluster with more --memory or --agents";
  } else if (needs_.team_array_bytes + needs_.team_bytes > needs_.task_bytes) {
    request.why_in_memory = absl::StrCat(
        "it cannot page a team step, such as those of sort, fft and sparse Cholesky, which needs ",
        size(needs_.team_array_bytes + needs_.team_bytes),
        " at once: start the cluster with more --memory or --agents");
  } else {
    request.why_in_memory =
        absl::StrCat("it cannot page within one task, whose tiles take ", size(needs_.task_bytes),
                     needs_.copied_bytes > 0 ? " and more for their copies" : "",
                     ": use a smaller --tile, or more --memory");
  }
  return request;
}

void JobSize::describe(AgentId agent, const BytesByAgent& granted_slack, internal::StartJob& start) const {
  const std::int32_t place = index_of(agent);
  start.set_array_bytes(array_bytes_[place]);
  start.set_copy_bytes(pins() ? shares_[place].copies : copied_bytes_ + granted_slack[place]);
  if (!pins()) return;
  start.set_pin_bytes(shares_[place].pins);
  start.set_served_bytes(shares_[place].served);
  start.set_team_bytes(needs_.team_bytes);
  if (!may_page_) start.set_most_bytes(shares_[place].cache);
}

}  // namespace tileyard
