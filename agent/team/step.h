// What the rest of the agent needs to run a team step.
#pragma once

#include <tileyard/team/abi.h>

#include <span>

namespace tileyard {

class TeamPost;
struct StepArray;

// The memory that a step takes on an agent for itself: this much, and more for each tile that it names.
inline constexpr std::int64_t kStepBytes = std::int64_t{512} << 10;
inline constexpr std::int64_t kStepBytesForATile = 24;

// Runs this agent's member, as `task`, once all earlier tasks of the job have finished everywhere. `digest`
// is the same on all agents that have come to the same step. Other members may use the post's memory until
// all have returned from here.
void run_member(TeamPost& post, ty_task* task, const ty_step& step, std::span<const StepArray> arrays,
                std::uint64_t digest);

// The table for plugins, given its two functions that are about flows.
ty_team_host team_table(std::int32_t (*members)(ty_flow*), int (*run)(ty_flow*, const ty_step*)) noexcept;

}  // namespace tileyard
