// A kernel call as a routine makes it, and as a task keeps it.
#pragma once

#include <boost/container/small_vector.hpp>
#include <forward_list>

#include "agent/host/registry.h"
#include "core/plan/call.h"
#include "core/plan/records.h"

namespace tileyard {

// Borrows from the caller.
struct KernelCall {
  const ty_kernel& kernel;
  std::span<const ty_value> arguments;
  Call plan;
  std::int32_t line;
  const void* context = nullptr;  // what a kernel of the agent's own works on
};

struct BoundCall {
  // Checks the arguments against the signature, and fills in the defaults. Returns what is wrong, if
  // anything.
  std::optional<std::string> bind(const KernelCall& call);
  // Such as "gemm(A[3,0], A[2,0], A[3,2])".
  std::string describe() const;

  const ty_kernel* kernel = nullptr;
  const void* context = nullptr;
  std::int32_t line = 0;
  // One for each parameter. Tiles point to their array's description at the time of the call.
  boost::container::small_vector<ty_value, 3> values;
  std::forward_list<std::string> texts;
};

}  // namespace tileyard
