// Which function a name means when both the release and a plugin have one of that name.
//
// Each side gets its own. The user's workflows, streamed tasks and plugins get the plugin's function. The
// built-in routines, the operators and the workflows that the clients write get the built-in one. Either side
// can ask for what the other would get, as `builtin.NAME` or `user.NAME`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tileyard {

// Who wrote a function or a workflow. The release includes the clients and the FFT plugin.
enum class Supplier : std::uint8_t { release, user };

// A client sets this parameter to "builtin" in a workflow that it has written itself.
inline constexpr const char* kFunctionsParameter = "workflow_functions";

inline constexpr std::string_view kBuiltInPrefix = "builtin.";
inline constexpr std::string_view kUserPrefix = "user.";

inline std::string built_in_name(std::string_view name) { return std::string(kBuiltInPrefix).append(name); }
inline bool is_built_in_name(std::string_view name) { return name.starts_with(kBuiltInPrefix); }

inline std::string_view without_prefix(std::string_view name) {
  if (name.starts_with(kUserPrefix)) name.remove_prefix(kUserPrefix.size());
  if (name.starts_with(kBuiltInPrefix)) name.remove_prefix(kBuiltInPrefix.size());
  return name;
}

// Returns null if there is no such function. `table` maps names to functions as the user would call them, so
// it has a built-in function as `builtin.NAME` if, and only if, a plugin has taken NAME.
template <class Table>
const typename Table::mapped_type* find_function(const Table& table, std::string_view name, Supplier caller) {
  if (name.starts_with(kUserPrefix)) {
    name.remove_prefix(kUserPrefix.size());
    caller = Supplier::user;
  }
  if (name.starts_with(kBuiltInPrefix)) {
    name.remove_prefix(kBuiltInPrefix.size());
    caller = Supplier::release;
  }
  auto found = caller == Supplier::release ? table.find(built_in_name(name)) : table.end();
  if (found == table.end()) found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

}  // namespace tileyard
