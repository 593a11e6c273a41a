// The entry points of a C++ plugin, and the signatures that it derives from function types.
#pragma once

#include <tileyard/types.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

// Hidden, so that each plugin keeps its own list.
#pragma GCC visibility push(hidden)
namespace tileyard::detail {

// One kernel or routine of this library. The constructor, run at load time, puts it on the list.
struct Registration {
  using Add = int (*)(const ty_host*, ty_registry*);
  explicit Registration(Add adder) noexcept : add(adder), next(first) { first = this; }

  Add add;
  const Registration* next;
  static inline const Registration* first = nullptr;
};

template <class T>
std::string scalar_kind() {
  if constexpr (std::is_same_v<T, bool>)
    return "bool";
  else if constexpr (std::is_enum_v<T>)
    return choices(T{});
  else if constexpr (std::is_integral_v<T>)
    return "integer";
  else if constexpr (std::is_floating_point_v<T>)
    return "real";
  else if constexpr (std::is_same_v<T, std::string_view>)
    return "text";
  else {
    static_assert(is_complex(type_of<T>), "this type cannot be a parameter");
    return "complex";
  }
}

// Weaves "A, alpha=1" and the kinds into "name(A: in tile, alpha: real = 1)". Empty kinds are skipped.
// Parameters without names become arg1, arg2, ...; names without parameters make the host refuse the text.
inline std::string signature(std::string_view name, std::string_view names,
                             std::initializer_list<std::string> kinds) {
  std::string text = std::string(name) + "(";
  int position = 0;
  for (const std::string& kind : kinds) {
    if (kind.empty()) continue;
    if (position++ > 0) text += ", ";
    const std::string_view entry = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), entry.size() + 1));
    const std::size_t equals = entry.find('=');
    text += entry.empty() ? "arg" + std::to_string(position) : std::string(entry.substr(0, equals));
    text += ": " + kind;
    if (equals != std::string_view::npos) text += " = " + std::string(entry.substr(equals + 1));
  }
  return text + (names.empty() ? "" : ", ") + std::string(names) + ")";
}

}  // namespace tileyard::detail
#pragma GCC visibility pop

extern "C" [[gnu::used]] TY_EXPORT inline std::int32_t tileyard_abi_version() { return TY_ABI_VERSION; }

extern "C" [[gnu::used]] TY_EXPORT inline int tileyard_plugin(const ty_host* host, ty_registry* registry) {
  for (const auto* entry = tileyard::detail::Registration::first; entry != nullptr; entry = entry->next) {
    if (const int status = entry->add(host, registry); status != 0) return status;
  }
  return 0;
}
