// A kernel of the agent's own. It takes a pointer, so it is in no registry and no workflow can name it.
#pragma once

#include <tileyard/tile.h>

#include <bit>

#include "agent/host/flow_host.h"

namespace tileyard {

// `Element` is void to write each tile, or const void to read it.
template <class Context, class Element>
class PrivateKernel {
 public:
  using Function = void (*)(const Context&, Tile<Element>);

  PrivateKernel(const char* name, Function function)
      : kernel_(concat(name, "(A: ", std::is_const_v<Element> ? "in" : "inout",
                       " tile, function: integer, context: integer)"),
                run),
        function_(function) {
    kernel_.takes_pointers = true;
  }

  // Each agent passes its own `context`, which must outlive the tasks.
  void call_on_each_tile(FlowHost& host, const Array& array, const Context& context) const {
    std::array<ty_value, 3> arguments{{{TY_TILES, {}},
                                       {TY_INTEGER, {.integer = std::bit_cast<Index>(function_)}},
                                       {TY_INTEGER, {.integer = std::bit_cast<Index>(&context)}}}};
    FlowArray::of(&array.info()).layout().for_each_tile([&](Index i, Index j) {
      arguments[0].as.tiles = array(i, j);
      detail::check(host.call(&kernel_, arguments, nullptr));
    });
  }

 private:
  static int run(ty_task* task, const ty_argument* arguments) noexcept {
    try {
      std::bit_cast<Function>(arguments[1].integer)(*std::bit_cast<const Context*>(arguments[2].integer),
                                                    Tile<Element>(*arguments[0].tiles));
      return 0;
    } catch (...) {
      return detail::pass_exception(task, task->host->fail_task);
    }
  }

  ty_kernel kernel_;
  Function function_;
};

}  // namespace tileyard
