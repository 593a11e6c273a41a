// The kernels and routines of this process: the built-in ones and those of plugins, all added the same way.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>

#include "core/signature/signature.h"

struct ty_kernel {
  // Throws tileyard::Error if the signature cannot be parsed.
  ty_kernel(std::string_view signature, ty_kernel_fn run, ty_inspect_fn inspect = nullptr);

  struct TileParameter {
    std::int32_t position;
    bool written;
  };

  tileyard::Signature signature;
  ty_kernel_fn run;
  ty_inspect_fn inspect;
  std::uint64_t id = 0;  // from its name, so the same on every agent
  std::vector<TileParameter> tile_parameters;
  std::string summary;
  std::string plugin;
};

namespace tileyard {

struct Routine {
  Signature signature;
  ty_routine_fn run = nullptr;
  std::string summary;
  std::string plugin;
};

}  // namespace tileyard

// Filled at start-up, and only read after that. Routines keep their kernels' handles, so a process has only
// one.
struct ty_registry {
 public:
  // `plugin` is empty for the built-in functions.
  absl::Status add_library(ty_plugin_fn entry, const std::string& plugin);
  // The library stays loaded.
  absl::Status load_plugin(const std::string& path);

  const std::map<std::string, ty_kernel, std::less<>>& kernels() const { return kernels_; }
  const std::map<std::string, tileyard::Routine, std::less<>>& routines() const { return routines_; }

  // For the host's table, during add_library.
  int add_kernel(const char* signature, const char* summary, ty_kernel_fn run, ty_inspect_fn inspect);
  int add_routine(const char* signature, const char* summary, ty_routine_fn run);

 private:
  template <class Function>
  int add(std::map<std::string, Function, std::less<>>& table, Function function, const char* summary);

  std::map<std::string, ty_kernel, std::less<>> kernels_;
  std::map<std::string, tileyard::Routine, std::less<>> routines_;
  std::string adding_;
  std::string refusal_;
};

namespace tileyard {
using Registry = ty_registry;
}
