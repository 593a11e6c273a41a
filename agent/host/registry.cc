#include "agent/host/registry.h"

#include <dlfcn.h>

#include <filesystem>

#include "agent/host/host_table.h"

using tileyard::concat;
using tileyard::FunctionTable;
using tileyard::Signature;
using tileyard::Supplier;

namespace {

template <class Function>
void warn_of_hidden(const FunctionTable<Function>& table, const char* kind, std::vector<std::string>& out) {
  for (const auto& [name, function] : table) {
    if (!table.contains(tileyard::built_in_name(name))) continue;
    out.push_back(concat("the ", kind, " ", name, " of the plugin ", function.plugin,
                         " hides the built-in one from workflows and plugins: call that as ",
                         tileyard::built_in_name(name)));
  }
}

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
    if (parameter.takes_tiles()) tile_parameters.push_back({position, parameter.written, parameter.blank});
    ++position;
  }
  const auto written = std::ranges::find_if(tile_parameters, &TileParameter::written);
  if (tile_parameters.end() - written == 1 && written->position + 1 == std::ssize(tile_parameters))
    leading_tiles = tile_parameters.size();
}

const ty_kernel* ty_registry::kernel_with_id(std::uint64_t id) const {
  const auto found = std::ranges::find(kernels_, id, [](const auto& entry) { return entry.second.id; });
  return found != kernels_.end() ? &found->second : nullptr;
}

absl::Status ty_registry::add_library(ty_plugin_fn entry, const std::string& plugin, Supplier supplier) {
  adding_ = plugin;
  supplier_ = supplier;
  refusal_.clear();
  if (entry(&tileyard::host_table(), this) == 0 && refusal_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      concat(plugin.empty() ? "the built-in library" : "the plugin " + plugin,
             " is refused: ", refusal_.empty() ? "its tileyard_plugin failed" : refusal_));
}

absl::Status ty_registry::load_plugin(const std::string& path, const std::string& plugin, Supplier supplier) {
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
  knows_narrow_types_ = version() >= 2;
  absl::Status status = add_library(entry, plugin, supplier);
  knows_narrow_types_ = true;
  return status;
}

std::vector<std::string> ty_registry::warnings() const {
  std::vector<std::string> warnings;
  warn_of_hidden(kernels_, "kernel", warnings);
  warn_of_hidden(routines_, "routine", warnings);
  return warnings;
}

template <class Function>
int ty_registry::add(FunctionTable<Function>& table, Function function, const char* summary) {
  const std::string name = function.signature.name;
  if (function.run == nullptr) throw tileyard::invalid_input(name, " has no function");
  function.summary = summary != nullptr ? summary : "";
  function.plugin = adding_;
  for (tileyard::Parameter& parameter : function.signature.parameters)
    parameter.takes_narrow = knows_narrow_types_;
  const Function* namesake = tileyard::find_function(table, name, supplier_);
  if (namesake != nullptr && namesake->supplier == supplier_) {
    throw tileyard::invalid_input("the name ", name, " is taken by ",
                                  namesake->plugin.empty() ? "a built-in function" : namesake->plugin);
  }
  if (namesake == nullptr) {
    table.emplace(name, std::move(function));
  } else if (supplier_ == Supplier::release) {
    table.emplace(tileyard::built_in_name(name), std::move(function));
  } else {
    auto built_in = table.extract(name);
    built_in.key() = tileyard::built_in_name(name);
    table.insert(std::move(built_in));
    table.emplace(name, std::move(function));
  }
  return 0;
}

int ty_registry::add_kernel(const char* signature, const char* summary, ty_kernel_fn run,
                            ty_inspect_fn inspect) try {
  ty_kernel kernel(signature != nullptr ? signature : "", run, inspect);
  kernel.supplier = supplier_;
  if (supplier_ == Supplier::user)
    kernel.id = ~kernel.id;  // a flow's hash tells it from the one that it hides
  return add(kernels_, std::move(kernel), summary);
} catch (const tileyard::Error& error) {
  refusal_ = error.what();
  return 1;
}

int ty_registry::add_routine(const char* signature, const char* summary, ty_routine_fn run) try {
  return add(routines_,
             tileyard::Routine{parse_or_throw(signature != nullptr ? signature : "", true), run, supplier_},
             summary);
} catch (const tileyard::Error& error) {
  refusal_ = error.what();
  return 1;
}
