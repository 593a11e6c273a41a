// A step of the build, which prints the definition of registered_commands(). Its arguments are the plugins of
// the release. It fails if a TILEYARD_COMMAND does not agree with its routine.
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <dlfcn.h>
#include <tileyard/plugin.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <stdexcept>

#include "core/signature/signature.h"
#include "kernels/command.h"

struct ty_registry {
  struct Routine {
    tileyard::Signature signature;
    std::string summary;
  };
  std::map<std::string, Routine, std::less<>> routines;
};

namespace tileyard {
namespace {

using Help = RoutineCommand::Help;
using Part = RoutineCommand::Part;

constexpr Help kUsualHelp[] = {
    {"overwrite", "Reuse the memory of A. A kept A is gone afterwards."},
    {"check", "Leave out the checks of the input and of the answer."},
    {"check_finite", "Do not refuse NaN, infinity or a missing symmetry in the input."},
    {"assume", "pos if A is symmetric positive definite."},
    {"pivoting", "How LU finds its pivots. auto is partial up to order 16384, and a tournament above."},
    {"tile", "Rows and columns in a tile of the result. Default: chosen by the shape."}};

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) throw std::runtime_error(absl::StrCat(parts...));
}

void add_library(ty_plugin_fn entry, ty_registry& registry) {
  ty_host host{.version = TY_ABI_VERSION, .size = sizeof(ty_host)};
  host.add_kernel = [](ty_registry*, const char*, const char*, ty_kernel_fn, ty_inspect_fn) { return 0; };
  host.add_routine = [](ty_registry* into, const char* text, const char* summary, ty_routine_fn) {
    const absl::StatusOr<Signature> signature = Signature::parse(text, true);
    if (signature.ok())
      into->routines[signature->name] = {*signature, summary};
    else
      std::cerr << signature.status().message() << '\n';
    return signature.ok() ? 0 : 1;
  };
  require(entry(&host, &registry) == 0, "a routine could not be registered");
}

void add_plugin(const char* path, ty_registry& registry) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  void* entry = dlsym(library, "tileyard_plugin");
  require(entry != nullptr, path, " is not a plugin");
  add_library(reinterpret_cast<ty_plugin_fn>(entry), registry);
}

const ty_registry::Routine& routine_named(const ty_registry& registry, std::string_view name) {
  const auto found = registry.routines.find(name);
  require(found != registry.routines.end(), "a TILEYARD_COMMAND names ", name, ", which is no routine");
  return found->second;
}

std::vector<Help> help_in_order(const RoutineCommand& command, const Signature& signature) {
  for (const Help& help : command.parameters)
    require(signature.find(help.parameter) >= 0, signature.name, " has no parameter ", help.parameter);
  std::vector<Help> known = command.parameters;
  known.insert(known.end(), std::begin(kUsualHelp), std::end(kUsualHelp));
  std::vector<Help> ordered;
  for (const Parameter& parameter : signature.parameters) {
    const auto help = std::ranges::find(known, parameter.name, &Help::parameter);
    require(help != known.end(), "the TILEYARD_COMMAND of ", signature.name, " has no help for ",
            parameter.name);
    ordered.push_back(*help);
  }
  return ordered;
}

void check_result(const RoutineCommand& command, const Signature& signature, const ty_registry& registry) {
  using enum Signature::Result;
  require(signature.result != none, signature.name, " must give a result to have a command");
  require(command.parts.empty() || signature.result == record, signature.name, " gives no record with parts");
  for (const Part& part : command.parts) {
    if (!part.made_by.empty()) routine_named(registry, part.made_by);
  }
}

std::string literal(std::string_view text) { return absl::StrCat("\"", absl::CEscape(text), "\""); }

template <class Enum>
std::string enumerator(std::string_view type, Enum value) {
  return absl::StrCat("RoutineCommand::", type, "{", static_cast<int>(value), "}");
}

std::string braced(const std::vector<std::string>& members) {
  return absl::StrCat("{", absl::StrJoin(members, ", "), "}");
}

template <class Items, class Write>
std::string braced_each(const Items& items, const Write& write) {
  std::vector<std::string> members(items.size());
  std::ranges::transform(items, members.begin(), write);
  return braced(members);
}

std::string initializer(const RoutineCommand& command) {
  const auto help = [](const Help& one) { return braced({literal(one.parameter), literal(one.text)}); };
  const auto part = [](const Part& one) {
    return braced(
        {literal(one.field), literal(one.help), enumerator("Part::Kind", one.kind), literal(one.made_by)});
  };
  const auto& [routine, topic, parameters, positional, result, parts, output_part, variant, sparse,
               if_not_positive, examples] = command;
  return braced({literal(routine), enumerator("Topic", topic), braced_each(parameters, help),
                 absl::StrCat(positional), literal(result), braced_each(parts, part), literal(output_part),
                 braced({literal(variant.flag), literal(variant.routine), literal(variant.help)}),
                 enumerator("Sparse", sparse), literal(if_not_positive), braced_each(examples, literal)});
}

std::string entry_for(RoutineCommand command, const ty_registry& registry) {
  const auto& [signature, summary] = routine_named(registry, command.routine);
  command.parameters = help_in_order(command, signature);
  check_result(command, signature, registry);
  require(!command.examples.empty(), "the TILEYARD_COMMAND of ", signature.name, " has no example");
  std::string variant_signature;
  if (!command.variant.routine.empty()) {
    const Signature& variant = routine_named(registry, command.variant.routine).signature;
    for (const Parameter& parameter : signature.parameters)
      require(variant.find(parameter.name) >= 0, variant.name, " has no parameter ", parameter.name);
    variant_signature = variant.text();
  }
  return braced(
      {literal(summary), literal(signature.text()), literal(variant_signature), initializer(command)});
}

void write_definition(const ty_registry& registry) {
  std::map<std::string_view, std::string> entries;
  for (const auto* entry = CommandRegistration::first; entry != nullptr; entry = entry->next) {
    const RoutineCommand command = entry->make();
    entries[command.routine] = entry_for(command, registry);
  }
  std::cout << "#include \"client/cli/signatures/signatures.h\"\n\n"
               "const std::vector<tileyard::RegisteredCommand>& tileyard::registered_commands() {\n"
               "  static const std::vector<RegisteredCommand> all = {\n";
  for (const auto& [name, entry] : entries) std::cout << "      " << entry << ",\n";
  std::cout << "  };\n  return all;\n}\n";
}

}  // namespace
}  // namespace tileyard

int main(int argc, char** argv) try {
  ty_registry registry;
  tileyard::add_library(tileyard_plugin, registry);
  for (int i = 1; i < argc; ++i) tileyard::add_plugin(argv[i], registry);
  tileyard::write_definition(registry);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
