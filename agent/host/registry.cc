#include "agent/host/registry.h"

#include <dlfcn.h>

#include <filesystem>

#include "agent/host/host_table.h"

using tileyard::concat;
using tileyard::Signature;

namespace {

Signature parse_or_throw(std::string_view text, bool routine) {
  absl::StatusOr<Signature> signature = Signature::parse(text, routine);
  if (!signature.ok()) throw tileyard::invalid_input(signature.status().message());
  return *std::move(signature);
}

}  // namespace

ty_kernel::ty_kernel(std::string_view signature, ty_kernel_fn run, ty_inspect_fn inspect)
    : signature(parse_or_throw(signature, false)), run(run), inspect(inspect) {
  for (const char c : this->signature.name) id = (id ^ static_cast<unsigned char>(c)) * 0x100000001b3U;
  std::int32_t position = 0;
  for (const tileyard::Parameter& parameter : this->signature.parameters) {
    if (parameter.takes_tiles()) tile_parameters.push_back({position, parameter.written});
    ++position;
  }
}

absl::Status ty_registry::add_library(ty_plugin_fn entry, const std::string& plugin) {
  adding_ = plugin;
  refusal_.clear();
  if (entry(&tileyard::host_table(), this) == 0 && refusal_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      concat(plugin.empty() ? "the built-in library" : "the plugin " + plugin,
             " is refused: ", refusal_.empty() ? "its tileyard_plugin failed" : refusal_));
}

absl::Status ty_registry::load_plugin(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return absl::InvalidArgumentError(concat("cannot load the plugin ", path, ": ", dlerror()));
  const auto version = reinterpret_cast<ty_abi_version_fn>(dlsym(library, "tileyard_abi_version"));
  const auto entry = reinterpret_cast<ty_plugin_fn>(dlsym(library, "tileyard_plugin"));
  if (version == nullptr || entry == nullptr) {
    return absl::InvalidArgumentError(
        concat(path, " is not a Tileyard plugin: it must export tileyard_abi_version and tileyard_plugin"));
  }
  if (version() < 1 || version() > TY_ABI_VERSION) {
    return absl::InvalidArgumentError(concat("the plugin ", path, " was built for ABI version ", version(),
                                             ", but this agent has version ", TY_ABI_VERSION,
                                             ": build it against this release's SDK"));
  }
  return add_library(entry, std::filesystem::path(path).filename());
}

template <class Function>
int ty_registry::add(std::map<std::string, Function, std::less<>>& table, Function function,
                     const char* summary) {
  const std::string name = function.signature.name;
  if (function.run == nullptr) throw tileyard::invalid_input(name, " has no function");
  function.summary = summary != nullptr ? summary : "";
  function.plugin = adding_;
  const auto [known, added] = table.try_emplace(name, std::move(function));
  if (added) return 0;
  throw tileyard::invalid_input("the name ", name, " is taken by ",
                                known->second.plugin.empty() ? "a built-in function" : known->second.plugin);
}

int ty_registry::add_kernel(const char* signature, const char* summary, ty_kernel_fn run,
                            ty_inspect_fn inspect) try {
  return add(kernels_, ty_kernel(signature != nullptr ? signature : "", run, inspect), summary);
} catch (const tileyard::Error& error) {
  refusal_ = error.what();
  return 1;
}

int ty_registry::add_routine(const char* signature, const char* summary, ty_routine_fn run) try {
  return add(routines_, tileyard::Routine{parse_or_throw(signature != nullptr ? signature : "", true), run},
             summary);
} catch (const tileyard::Error& error) {
  refusal_ = error.what();
  return 1;
}
