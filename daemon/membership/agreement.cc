#include "daemon/membership/agreement.h"

#include <algorithm>

#include "core/version.h"
#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

std::string name_of(const internal::Register& agent) {
  return absl::StrCat("the agent on ", agent.agent().host(), " (pid ", agent.agent().pid(), ")");
}

absl::Status check_offers_all(const internal::Register& agent, const internal::Register& model) {
  for (const auto& [plugin, digest] : model.plugins()) {
    const auto found = agent.plugins().find(plugin);
    if (found == agent.plugins().end() || found->second != digest) {
      return cluster_lost_error(
          name_of(agent), found == agent.plugins().end() ? " lacks" : " has another build of", " the plugin ",
          plugin, " of ", name_of(model), ": give all agents the same plugins");
    }
  }
  for (const v1::Function& function : model.functions()) {
    const auto same = [&](const v1::Function& other) {
      return other.routine() == function.routine() && other.signature() == function.signature();
    };
    if (std::ranges::none_of(agent.functions(), same) && agent.plugins_size() == model.plugins_size()) {
      return cluster_lost_error(name_of(agent), " lacks the function ", function.signature(), " of ",
                                name_of(model), ": run the same build on all hosts");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status check_release(const internal::Register& agent) {
  if (agent.protocol() == kProtocolVersion && agent.version() == kVersion) return absl::OkStatus();
  return cluster_lost_error(name_of(agent), " is Tileyard ", agent.version(), " with protocol ",
                            agent.protocol(), ", but the daemon is ", kVersion, " with protocol ",
                            kProtocolVersion, ": run the same release on all hosts");
}

absl::Status check_agreement(const internal::Register& first, const internal::Register& other) {
  absl::Status status = check_offers_all(other, first);
  status.Update(check_offers_all(first, other));
  if (!status.ok() || first.agent().blas() == other.agent().blas()) return status;
  return cluster_lost_error(name_of(other), " uses the BLAS kernels ", other.agent().blas(), " and ",
                            name_of(first), " uses ", first.agent().blas(),
                            ", so their results would differ: set OPENBLAS_CORETYPE to the older of the two");
}

absl::StatusOr<Functions> parse_functions(const internal::Register& agent) {
  Functions functions;
  for (const v1::Function& function : agent.functions()) {
    auto signature = Signature::parse(function.signature(), function.routine());
    if (!signature.ok()) {
      return cluster_lost_error(name_of(agent), " offers ", function.name(),
                                " with a bad signature: ", signature.status().message());
    }
    functions.add(function.name(), *std::move(signature));
  }
  return functions;
}

}  // namespace tileyard
