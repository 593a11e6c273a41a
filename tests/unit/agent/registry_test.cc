#include "agent/host/registry.h"

#include <catch2/catch_test_macros.hpp>

#include "agent/survey/surveyor.h"

namespace tileyard {
namespace {

template <Index kAnswer>
int answer(ty_flow* /*flow*/, const ty_value* /*arguments*/, ty_value* result) {
  *result = {TY_INTEGER, {.integer = kAnswer}};
  return 0;
}

int ask_newcomer(ty_flow* flow, const ty_value* /*arguments*/, ty_value* result) {
  return flow->host->invoke(flow, "newcomer", nullptr, nullptr, 0, result);
}

int ask_both(ty_flow* flow, const ty_value* arguments, ty_value* result) {
  ty_value first{};
  if (flow->host->invoke(flow, "built_in_caller", nullptr, nullptr, 0, &first) != 0) return 1;
  const int status = ask_newcomer(flow, arguments, result);
  result->as.integer += 10 * first.as.integer;
  return status;
}

int later_release(const ty_host* host, ty_registry* registry) {
  return host->add_routine(registry, "newcomer() -> number", "", answer<1>) +
         host->add_routine(registry, "built_in_caller() -> number", "", ask_newcomer);
}

int old_plugin(const ty_host* host, ty_registry* registry) {
  return host->add_routine(registry, "newcomer() -> number", "", answer<2>) +
         host->add_routine(registry, "plugin_caller() -> number", "", ask_both);
}

TEST_CASE("a plugin and a later release each keep their own routine of one name") {
  Registry registry;
  REQUIRE(registry.add_library(later_release, "", Supplier::release).ok());
  REQUIRE(registry.add_library(old_plugin, "old.so", Supplier::user).ok());
  CHECK(registry.routines().at("newcomer").plugin == "old.so");
  CHECK(registry.warnings().size() == 1);

  Surveyor workflow(registry, 1, false, nullptr);
  const auto result_of = [&](const char* routine) {
    ty_value result{};
    REQUIRE(workflow.invoke(routine, {}, nullptr, result) == 0);
    return result.as.integer;
  };
  CHECK(result_of("built_in_caller") == 1);
  CHECK(result_of("newcomer") == 2);
  CHECK(result_of("plugin_caller") == 12);
  CHECK(result_of("builtin.newcomer") == 1);
  CHECK(result_of("user.newcomer") == 2);
}

TEST_CASE("a plugin keeps its name from a part of the release that is loaded after it") {
  Registry registry;
  REQUIRE(registry.add_library(old_plugin, "old.so", Supplier::user).ok());
  REQUIRE(registry.add_library(later_release, "fft.so", Supplier::release).ok());
  CHECK(find_function(registry.routines(), "newcomer", Supplier::user)->plugin == "old.so");
  CHECK(find_function(registry.routines(), "newcomer", Supplier::release)->plugin == "fft.so");
  CHECK_FALSE(registry.add_library(old_plugin, "rival.so", Supplier::user).ok());
  CHECK_FALSE(registry.add_library(later_release, "again.so", Supplier::release).ok());
}

}  // namespace
}  // namespace tileyard
