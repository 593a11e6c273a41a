// What the executor knows of a job, as messages for the daemon.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "agent/executor/job.h"

namespace tileyard {

// Any text, as a string field takes it: valid UTF-8, and not too long.
std::string printable(std::string_view text);

v1::Error to_message(const Failure& failure);
internal::AgentMessage failure_message(std::int64_t job, Failure failure);
// Only agent 0 sends the scalars.
internal::JobProgress to_message(std::int64_t job, const JobProgress& progress, AgentId self);
v1::Scalar scalar_message(const Value& scalar);

// As the driver of a quiet job: takes its events, in chunks that fit a message. `origin` is the job's start.
std::vector<v1::TraceChunk> take_trace(Job& job, AgentId self, Nanoseconds origin);

}  // namespace tileyard
