// A kernel of the agent's own. It works on an object of this process, so it is in no registry and no workflow
// can name it.
#pragma once

#include <tileyard/tile.h>

#include "agent/host/flow_host.h"
#include "agent/host/task_host.h"

namespace tileyard {

// `Element` is void to write each tile, or const void to read it. Any thread may use it.
template <class Context, class Element>
class PrivateKernel : private ty_kernel {
 public:
  using Function = void (*)(const Context&, Tile<Element>);

  PrivateKernel(const char* name, Function function)
      : ty_kernel(concat(name, "(A: ", std::is_const_v<Element> ? "in" : "out", " tile)"), run_on_tile),
        function_(function) {}

  // Each agent passes its own `context`, which must outlive the tasks.
  void call_on_each_tile(FlowHost& host, const Array& array, const Context& context) const {
    FlowArray::of(&array.info()).layout().for_each_tile([&](Index i, Index j) {
      const ty_value tile{TY_TILES, {.tiles = array(i, j)}};
      detail::check(host.call_with_context(*this, {&tile, 1}, &context));
    });
  }

 private:
  static int run_on_tile(ty_task* task, const ty_argument* arguments) noexcept {
    try {
      const BoundCall& call = TaskHost::of(task).call;
      const Function function = static_cast<const PrivateKernel*>(call.kernel)->function_;
      function(*static_cast<const Context*>(call.context), Tile<Element>(*arguments[0].tiles));
      return 0;
    } catch (...) {
      return detail::pass_exception(task, task->host->fail_task);
    }
  }

  Function function_;
};

}  // namespace tileyard
