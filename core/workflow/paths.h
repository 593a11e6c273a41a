// The paths in a workflow, which may hold parameters and be relative.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tileyard::workflow {

// The parameter at which relative paths start.
inline constexpr const char* kDirectoryParameter = "workflow_directory";

// Sorted, unlike the message's own map, so that every agent sees the same order.
using ParameterTexts = std::map<std::string, std::string, std::less<>>;

// Replaces each "{name}" that names a parameter. Other braces stay.
std::string substitute(std::string_view text, const ParameterTexts& parameters);

// The same, and a parameter's name alone is replaced too.
std::string substitute_path(std::string_view text, const ParameterTexts& parameters);

// `path` itself if it is absolute or empty, or if there is no directory.
std::string path_from(const std::string& directory, const std::string& path);

}  // namespace tileyard::workflow
