#include <tileyard/subtasks.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/unit/agent/local_agents.h"

namespace tileyard {
namespace {

using Body = std::function<Index(Task)>;

void run_body(Task task, Tile<Index> result, Index body) {
  result[0] = (*std::bit_cast<const Body*>(body))(task);
}
TILEYARD_KERNEL(run_body);

LocalAgents::Program one_task(const Body& body) {
  return [&body](Flow& flow) {
    static const Kernel kernel("run_body");
    const Array result = flow.create({.rows = 1, .cols = 1, .type = ElementType::int64, .name = "R"});
    flow.call(kernel, result(0, 0), std::bit_cast<Index>(&body));
    flow.report("result", flow.read<Index>(result, 0, 0, 0));
  };
}

Index result_of(int cores, const Body& body) {
  LocalAgents agent(1, cores, LocalAgents::Path::shared_memory);
  const Outcome outcome = agent.run(one_task(body));
  REQUIRE(outcome.failure.value_or(Failure{}).message.empty());
  return outcome.scalars.at("result").integer();
}

Index fibonacci(Task task, Index n) {
  if (n < 2) return n;
  Index a = 0;
  Index b = 0;
  Group group(task);
  group.spawn([task, n, &a] { a = fibonacci(task, n - 1); });
  group.spawn([task, n, &b] { b = fibonacci(task, n - 2); });
  group.join();
  return a + b;
}

TEST_CASE("recursive subtasks are all joined") {
  CHECK(result_of(GENERATE(1, 2, 5), [](Task task) { return fibonacci(task, 20); }) == 6765);
}

TEST_CASE("a spawner that overfills its deque steps aside, even for subtasks that wait for it") {
  const Index count = 2 * Index{SubtaskDeque::kCapacity};
  const Body body = [&](Task task) {
    Dataflow<Index> step(task);
    std::atomic<Index> sum = 0;
    Group group(task);
    for (Index i = 0; i < count; ++i) group.spawn([&, i] { sum += i % 16 == 0 ? step.get() : 3; });
    step.set(3);
    group.join();
    return sum.load();
  };
  CHECK(result_of(GENERATE(1, 3), body) == 3 * count);
}

TEST_CASE("a sequential queue keeps its order under a parallel loop") {
  const Body body = [](Task task) {
    std::vector<Index> last(4, -1);
    Index in_order = 0;
    SequentialQueue queue(task);
    parallel_for(task, 0, 4, [&](Index lane) {
      for (Index i = 0; i < 200; ++i)
        queue.push([&, lane, i] { in_order += std::exchange(last[lane], i) == i - 1 ? 1 : 0; });
    });
    queue.join();
    return in_order;
  };
  CHECK(result_of(3, body) == 800);
}

TEST_CASE("a delayed task gives up its worker, and goes on when a thread or a timer resumes it") {
  std::jthread outsider;
  const Body body = [&](Task task) {
    Index ran_meanwhile = 0;
    Group group(task);
    group.spawn([&] { ++ran_meanwhile; });
    delay_for(task, 0.002);
    const Index seen = ran_meanwhile;
    delay(task, [&](const auto& resume) { outsider = std::jthread(resume); });
    return seen;
  };
  CHECK(result_of(1, body) == 1);
}

TEST_CASE("a subtask's exception fails the job, and ends the waits of the others") {
  LocalAgents agent(1, 2, LocalAgents::Path::shared_memory);
  const Body body = [](Task task) {
    const auto never = std::make_unique<Dataflow<Index>>(task);
    Group group(task);
    group.spawn([] { throw std::runtime_error("out of range"); });
    return never->get();
  };
  CHECK(agent.run(one_task(body)).failure.value_or(Failure{}).message == "run_body(R[0,0]): out of range");
}

TEST_CASE("a task that waits for what nobody will set shows as stuck, and can be cancelled") {
  LocalAgents agent(1, 2, LocalAgents::Path::shared_memory);
  const Body body = [](Task task) { return std::make_unique<Dataflow<Index>>(task)->get(); };
  LocalAgents::Run run(agent, one_task(body), 4);
  while (!run.stuck()) std::this_thread::yield();
  run.cancel();
  CHECK(run.wait().scalars.empty());
}

TEST_CASE("agents on one host take disjoint cores while there are enough") {
  const int all = Topology(0, 1, 0).workers();
  int taken = 0;
  for (int slot = 0; slot < all; ++slot) taken += Topology(slot, all, 0).workers();
  CHECK(taken == all);
  CHECK_FALSE(Topology(0, all, 1).oversubscribed());
  CHECK(Topology(0, all + 1, 0).oversubscribed());
}

}  // namespace
}  // namespace tileyard
