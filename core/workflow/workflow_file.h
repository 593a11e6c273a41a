// Workflow files: YAML or JSON text to the Workflow message.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/v1/workflow.pb.h>

#include <string>
#include <string_view>

namespace tileyard {

// Every error is kInvalidArgument, and begins with the place, as in "flow.yaml:12: ". Expressions and calls
// stay text: Program::compile checks them. `file` paths of arrays and outputs stay as written, but for the
// parameters in them; see resolve_paths.
absl::StatusOr<v1::Workflow> parse_workflow(std::string_view text, const std::string& name);

// Reads the file. The workflow's `name` is `path` as given.
absl::StatusOr<v1::Workflow> read_workflow_file(const std::string& path);

// Applies "name=value". The workflow must have that parameter.
absl::Status set_parameter(v1::Workflow& workflow, std::string_view assignment);

// Call after the last set_parameter. Puts parameters into the `file` of each array and output ("{name}"
// anywhere, or a parameter's name alone), makes those paths absolute from `directory`, and sets the parameter
// `workflow_directory`, at which the relative paths of `save` start.
absl::Status resolve_paths(v1::Workflow& workflow, const std::string& directory);

}  // namespace tileyard
