#include "core/workflow/paths.h"

#include "core/workflow/size_limits.h"

namespace tileyard::workflow {

std::string substitute(std::string_view text, const ParameterTexts& parameters) {
  constexpr std::size_t kLongestPath = 4096;
  std::string result;
  while (!text.empty()) {
    const std::size_t close = text[0] == '{' ? text.find_first_of("{}", 1) : std::string_view::npos;
    const bool braced = close != std::string_view::npos && text[close] == '}';
    const auto found = braced ? parameters.find(text.substr(1, close - 1)) : parameters.end();
    result += found != parameters.end() ? std::string_view(found->second) : text.substr(0, 1);
    text.remove_prefix(found != parameters.end() ? close + 1 : 1);
    if (result.size() > kLongestPath)
      throw LimitError("a path or a name is longer than ", kLongestPath, " bytes");
  }
  return result;
}

std::string substitute_path(std::string_view text, const ParameterTexts& parameters) {
  const auto found = parameters.find(text);
  if (found == parameters.end()) return substitute(text, parameters);
  if (found->second.empty()) throw invalid_input("the parameter ", text, " is empty: set it to a path");
  return substitute(found->second, parameters);
}

std::string path_from(const std::string& directory, const std::string& path) {
  if (directory.empty() || path.empty() || path[0] == '/') return path;
  return directory + (directory.ends_with('/') ? "" : "/") + path;
}

}  // namespace tileyard::workflow
