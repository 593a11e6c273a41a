// The kernels and routines of this process: the built-in ones and those of plugins, all added the same way.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>
#include <vector>

#include "core/signature/signature.h"
#include "core/workflow/function_names.h"

struct ty_kernel {
  // Throws tileyard::Error if the signature cannot be parsed.
  ty_kernel(std::string_view signature, ty_kernel_fn run, ty_inspect_fn inspect = nullptr);

  struct TileParameter {
    std::int32_t position;
    bool written;
    bool blank;
  };

  tileyard::Signature signature;
  ty_kernel_fn run;
  ty_inspect_fn inspect;
  std::uint64_t id = 0;  // from its name and its supplier, so the same on every agent
  std::vector<TileParameter> tile_parameters;
  // Most kernels take their tiles before their other arguments, and write only the last. For others it is 0.
  std::size_t leading_tiles = 0;
  tileyard::Supplier supplier = tileyard::Supplier::release;
  std::string summary;
  std::string plugin;
};

namespace tileyard {

struct Routine {
  Signature signature;
  ty_routine_fn run = nullptr;
  Supplier supplier = Supplier::release;
  std::string summary;
  std::string plugin;
};

// Look a name up with `find_function`.
template <class Function>
using FunctionTable = std::map<std::string, Function, std::less<>>;

}  // namespace tileyard

// Filled at start-up, and only read after that. Routines keep their kernels' handles, so a process has only
// one.
struct ty_registry {
 public:
  ty_registry() = default;
  ty_registry(const ty_registry&) = delete;
  ty_registry& operator=(const ty_registry&) = delete;

  // `plugin` is the name for messages and lists, and is empty for the built-in functions.
  absl::Status add_library(ty_plugin_fn entry, const std::string& plugin, tileyard::Supplier supplier);
  // The library stays loaded.
  absl::Status load_plugin(const std::string& path, const std::string& plugin, tileyard::Supplier supplier);

  const tileyard::FunctionTable<ty_kernel>& kernels() const { return kernels_; }
  const tileyard::FunctionTable<tileyard::Routine>& routines() const { return routines_; }
  // Null if there is none.
  const ty_kernel* kernel_with_id(std::uint64_t id) const;
  // One for each function that hides one of the release's.
  std::vector<std::string> warnings() const;

  // For the host's table, during add_library.
  int add_kernel(const char* signature, const char* summary, ty_kernel_fn run, ty_inspect_fn inspect);
  int add_routine(const char* signature, const char* summary, ty_routine_fn run);

 private:
  template <class Function>
  int add(tileyard::FunctionTable<Function>& table, Function function, const char* summary);

  tileyard::FunctionTable<ty_kernel> kernels_;
  tileyard::FunctionTable<tileyard::Routine> routines_;
  bool knows_narrow_types_ = true;  // the library that is being added
  std::string adding_;
  tileyard::Supplier supplier_ = tileyard::Supplier::release;
  std::string refusal_;
};

namespace tileyard {
using Registry = ty_registry;
}
