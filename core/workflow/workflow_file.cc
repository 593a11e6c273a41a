#include "core/workflow/workflow_file.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "core/signature/suggestion.h"
#include "core/workflow/lexer.h"
#include "core/workflow/paths.h"
#include "core/workflow/size_limits.h"
#include "core/workflow/workflow_reader.h"

namespace tileyard {
namespace {

absl::Status invalid(const std::string& name, std::int32_t line, const std::string& message) {
  return absl::InvalidArgumentError(line > 0 ? concat(name, ":", line, ": ", message)
                                             : concat(name, ": ", message));
}

}  // namespace

absl::StatusOr<v1::Workflow> parse_workflow(std::string_view text, const std::string& name) {
  try {
    v1::Workflow workflow = workflow::read_workflow(*workflow::parse_yaml(text));
    if (workflow.name().empty()) workflow.set_name(name);
    return workflow;
  } catch (const workflow::YamlError& error) {
    return invalid(name, error.line(), error.what());
  }
}

absl::StatusOr<v1::Workflow> read_workflow_file(const std::string& path) {
  const auto close = [](std::FILE* file) { (void)std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string text(kMaxWorkflowFileBytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    return invalid(path, 0, "cannot be read: " + std::generic_category().message(errno));
  return parse_workflow(text, path);
}

absl::Status set_parameter(v1::Workflow& workflow, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    return invalid(workflow.name(), 0,
                   "a parameter is set with NAME=VALUE, not " + workflow::excerpt(assignment));
  }
  const std::string name(absl::StripAsciiWhitespace(assignment.substr(0, equals)));
  if (!workflow.params().contains(name)) {
    std::vector<std::string> known;
    for (const auto& entry : workflow.params()) known.push_back(entry.first);
    std::ranges::sort(known);
    return invalid(workflow.name(), 0,
                   "there is no parameter " + workflow::excerpt(name) + suggestion(name, known));
  }
  (*workflow.mutable_params())[name] = assignment.substr(equals + 1);
  return absl::OkStatus();
}

absl::Status resolve_paths(v1::Workflow& workflow, const std::string& directory) {
  std::error_code failure;
  const std::string start = std::filesystem::absolute(directory.empty() ? "." : directory, failure).string();
  if (failure)
    return invalid(workflow.name(), 0, "the current directory cannot be found: " + failure.message());
  const workflow::ParameterTexts parameters(workflow.params().begin(), workflow.params().end());
  std::int32_t line = 0;
  try {
    for (auto& [name, source] : *workflow.mutable_arrays()) {
      line = source.line();
      source.set_file(workflow::path_from(start, workflow::substitute_path(source.file(), parameters)));
      source.set_use(workflow::substitute(source.use(), parameters));
    }
    for (auto& [name, output] : *workflow.mutable_outputs()) {
      line = output.line();
      output.set_file(workflow::path_from(start, workflow::substitute_path(output.file(), parameters)));
      output.set_keep(workflow::substitute(output.keep(), parameters));
    }
  } catch (const Error& error) {
    return invalid(workflow.name(), line, error.what());
  }
  (*workflow.mutable_params())[workflow::kDirectoryParameter] = start;
  return absl::OkStatus();
}

}  // namespace tileyard
