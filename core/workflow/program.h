// A workflow, checked against the functions on offer and ready to run.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/signature/signature.h"
#include "core/workflow/function_names.h"
#include "core/workflow/runtime.h"

namespace tileyard {
namespace v1 {
class Workflow;
}

struct WorkflowError {
  std::string message;  // with the place in front
  std::int32_t line = 0;
  bool limit = false;  // a stated limit was passed
};

// The kernels and routines that workflows may call. Look a name up with `find_function`.
struct Functions {
  // `name` is the signature's own, or `builtin.NAME` if a plugin has taken that.
  void add(const std::string& name, Signature signature) {
    signature.name = name;
    auto& table = signature.routine ? routines : kernels;
    table.emplace(name, std::move(signature));
  }

  std::map<std::string, Signature, std::less<>> kernels;
  std::map<std::string, Signature, std::less<>> routines;
};

// Immutable, so any number of threads may share one.
class Program {
 public:
  // Checks all that can be checked without the arrays. `functions` must outlive the program. In a `streamed`
  // job, tasks that are not known yet follow the steps.
  static std::variant<std::unique_ptr<Program>, WorkflowError> compile(const v1::Workflow& workflow,
                                                                       const Functions& functions,
                                                                       bool streamed);

  virtual ~Program() = default;

  // The text of each `use` ("NAME" or "NAME.FIELD") whose tiles the job may write or give up.
  virtual const std::set<std::string>& written() const = 0;
  // The paths of the files in `arrays`.
  virtual std::set<std::string> files() const = 0;
  // Whether these are parameters that may change while the job runs, with values of the right kind.
  virtual absl::Status check_steering(const std::map<std::string, std::string>& params) const = 0;

  // Creates the arrays, makes the calls and hands over the outputs. The program must outlive the job.
  // A failure is passed to the flow's fail_flow while `locate` still knows the loop values; nothing is
  // thrown.
  virtual void run(WorkflowRuntime& runtime) const noexcept = 0;
};

}  // namespace tileyard
