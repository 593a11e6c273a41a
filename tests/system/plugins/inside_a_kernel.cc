// Kernels that use each of the SDK's ways to spawn and to wait, and some that go wrong.
#include <tileyard/arrays/ndarray.h>
#include <tileyard/routine.h>
#include <tileyard/subtasks.h>

#include <fstream>
#include <numeric>
#include <thread>

namespace tileyard {
namespace {

void squares(Task task, Tile<double> x) {
  parallel_for(task, 0, x.size(), [x](Index i) { x[i] *= x[i]; }, 7);
}
TILEYARD_KERNEL(squares);

// Each subtask waits for its left neighbour. They are spawned from both ends, so some wait in any order.
void prefix_sums(Task task, Tile<double> x) {
  std::deque<Dataflow<double>> sums;
  for (Index i = 0; i < x.size(); ++i) sums.emplace_back(task);
  Group group(task);
  for (Index n = 0; n < x.size(); ++n) {
    const Index i = n % 2 == 0 ? n / 2 : x.size() - 1 - n / 2;
    group.spawn([&sums, x, i] { sums[i].set(x[i] += i > 0 ? sums[i - 1].get() : 0); });
  }
  group.join();
}
TILEYARD_KERNEL(prefix_sums);

void delayed_increment(Task task, Tile<double> x) {
  delay_for(task, 0.01);
  std::jthread outsider;
  double amount = 0;
  delay(task, [&](const auto& resume) {
    outsider = std::jthread([&amount, resume] {
      amount = 1;
      resume();
    });
  });
  x[0] += amount;
}
TILEYARD_KERNEL(delayed_increment);

// Element 0 counts pushes from many subtasks with no lock. The rest number the pushes from one.
void queued(Task task, Tile<double> x, Index pushes) {
  SequentialQueue queue(task);
  parallel_for(task, 0, pushes, [&](Index) { queue.push([x] { ++x[0]; }); });
  Index next = 1;
  for (Index i = 1; i < x.size(); ++i) queue.push([x, i, &next] { x[next++] = static_cast<double>(i); });
  queue.join();
}
TILEYARD_KERNEL(queued);

void deadlock(Task task, Tile<double> x) { x[0] = Dataflow<double>(task).get(); }
TILEYARD_KERNEL(deadlock);

void wait_for_ever(Task task, Tile<double> /*x*/, std::string_view marker) {
  delay(task, [marker](const auto& /*resume*/) { std::ofstream(std::string(marker)) << "waiting"; });
}
TILEYARD_KERNEL(wait_for_ever);

enum class Fault : std::uint8_t { standard, foreign, subtask, unprintable };
constexpr const char* choices(Fault /*fault*/) { return "standard|foreign|subtask|unprintable"; }

void go_wrong(Task task, Tile<double> /*x*/, Fault fault) {
  if (fault == Fault::standard) throw std::runtime_error("out of cheese");
  if (fault == Fault::foreign) throw fault;
  if (fault == Fault::unprintable) throw std::runtime_error("caf\xe9" + std::string(1 << 20, '!'));
  parallel_for(task, 0, 100, [](Index i) {
    if (i == 77) throw std::runtime_error("subtask 77");
  });
}
TILEYARD_KERNEL(go_wrong);

void total(Tiles<const double> parts, Tile<double> sum) {
  for (Index k = 0; k < parts.size(); ++k) sum[0] = std::accumulate(parts[k].begin(), parts[k].end(), sum[0]);
}
TILEYARD_KERNEL(total);

Record describe(Flow& flow, const Array& a) {
  if (a.is_vector()) throw invalid_input(a.name(), " is a vector");
  return flow.record("description").set("same", a).set("size", a.rows() * a.cols()).set("note", "fine");
}
TILEYARD_ROUTINE(describe);

NdArray itself(Flow& /*flow*/, const NdArray& a) { return a; }
TILEYARD_ROUTINE(itself);

}  // namespace
}  // namespace tileyard
