#include "tests/unit/core/plan/simulation.h"

#include <cstring>

#include "core/plan/paging_shares.h"

namespace tileyard::simulation {
namespace {

// In Contents, the array under which the values read stand.
constexpr int kReads = -1;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  return (std::rotl(a, 17) ^ b) * 0x9e3779b97f4a7c15U + 1;
}
std::uint64_t first_value(int array, Index tile) { return mix(array, tile); }

std::uint64_t load(const std::byte* data) {
  std::uint64_t value = 0;
  std::memcpy(&value, data, sizeof value);
  return value;
}
void store(std::byte* data, std::uint64_t value) { std::memcpy(data, &value, sizeof value); }

template <class Visit>
void for_each_tile(const Step& step, const Visit& visit) {
  for (const Use& use : step.uses) {
    for (Index j = use.col; j < use.col + use.cols; ++j) {
      for (Index i = use.row; i < use.row + use.rows; ++i) visit(use, i, j);
    }
  }
}

// Calls visit(call, number) for a call or a read, or for each turn of a range. Returns the numbers that it
// took.
template <class Visit>
std::uint64_t for_each_call(const Step& step, const Visit& visit) {
  if (step.kind == Step::Kind::call || step.kind == Step::Kind::read) visit(step, 0);
  if (step.kind != Step::Kind::range)
    return step.kind == Step::Kind::call || step.kind == Step::Kind::read ? 1 : 0;
  step.space.for_each([&](Turn turn) {
    Step call{.uses = step.uses};
    for (Use& use : call.uses) {
      use.row += use.steps.row_by_i * turn.i + use.steps.row_by_j * turn.j;
      use.col += use.steps.col_by_i * turn.i + use.steps.col_by_j * turn.j;
    }
    visit(call, step.space.number_of(turn));
  });
  return step.space.numbers();
}

// What a read shares: more than fits one notice.
std::string text_of(std::uint64_t value) { return concat(value, " is the number that the tile holds"); }

}  // namespace

RangeCall range_of(const Step& step, const std::function<FlowArray*(int)>& arrays) {
  const auto operand = [&](const Use& u) {
    return RangeOperand{{arrays(u.array), u.row, u.col, u.rows, u.cols, u.written, u.blank}, u.steps};
  };
  RangeCall range{.kernel = 2, .space = step.space, .priority = step.priority};
  for (const Use& use : step.uses) range.operands.push_back(operand(use));
  if (step.place_tiles) range.place = operand(*step.place_tiles);
  return range;
}

// One job on one agent.
class Participant final : public Port, public LoanPort {
 public:
  Participant(Cluster& cluster, int job, AgentId self, const Script& script, const PlannerLimits& limits)
      : planner(*this, self, cluster.agents_, limits, cluster.lending ? this : nullptr),
        cluster_(cluster),
        job_(job),
        self_(self),
        script_(script),
        wish_(script.pages ? Claim::Wish{limits.copy_bytes, limits.pin_bytes + limits.served_bytes}
                           : Claim::Wish{limits.array_bytes + limits.copy_bytes}) {
    later([this] {
      claim_.emplace(memory().store);
      granted_ = claim_->ask(wish_, on_stored([this] { granted_ = true; }));
    });
  }

  PlannedTask* new_task(bool /*grant*/) override {
    ++cluster_.task_records;
    Task& task = tasks_.take();
    const Step& step = script_.steps[next_];
    task.is_read = step.kind == Step::Kind::read;
    task.blanks.clear();
    for_each_tile(step, [&](const Use& use, Index, Index) { task.blanks += use.blank ? 'b' : '-'; });
    return &task;
  }
  void delete_task(PlannedTask& task) override { tasks_.give_back(static_cast<Task&>(task)); }

  PlannedTask* take_spare() override {
    if (waiting_.empty()) return nullptr;
    std::swap(waiting_[cluster_.random_() % waiting_.size()], waiting_.back());
    Task* task = waiting_.back();
    waiting_.pop_back();
    return task;
  }
  double flops_of(const PlannedTask& task) override { return task.number % 7 == 0 ? 0 : 1e9; }
  double link_rate() const override { return 1e9; }
  std::string describe(const PlannedTask& task) override { return static_cast<const Task&>(task).blanks; }
  PlannedTask* new_borrowed(std::string_view description) override {
    if (cluster_.random_() % 8 == 0) return nullptr;
    ++cluster_.loans;
    Task& task = tasks_.take();
    task.is_read = false;
    task.blanks = description;
    return &task;
  }

  // Reads at one time and writes at a later one, so that a task that overlaps another shows in the result.
  void run(PlannedTask& planned) override {
    waiting_.push_back(&static_cast<Task&>(planned));
    later([this] {
      auto* task = static_cast<Task*>(take_spare());
      if (task == nullptr) return;
      later([this, task, digest = read(*task)] { finish(*task, digest); });
    });
  }

  void send(AgentId to, const Notice& notice) override {
    ++cluster_.notices;
    cluster_.events_.emplace_back([&cluster = cluster_, job = job_, from = self_, to, notice] {
      Participant& receiver = *cluster.jobs_[job][index_of(to)];
      receiver.planner.receive(from, notice);
      receiver.planner.balance();
      receiver.expand_later();
    });
  }

  RemoteAddress expose(AgentId /*peer*/, std::byte* data) override {
    return {std::bit_cast<std::uint64_t>(data)};
  }
  bool maps(AgentId owner) const override {
    return index_of(owner) / cluster_.agents_per_host_ == index_of(self_) / cluster_.agents_per_host_;
  }
  std::byte* map(const Copy& copy) override { return std::bit_cast<std::byte*>(copy.where.address); }
  void fetch(Copy& copy) override {
    ++cluster_.fetches;
    ++cluster_.served[copy.source];
    transfer(copy, std::bit_cast<std::byte*>(copy.at_source.address), copy.data);
  }
  void write_back(Copy& copy) override {
    transfer(copy, copy.data, std::bit_cast<std::byte*>(copy.at_source.address));
  }

  SimulatedMemory& memory() { return cluster_.memory_of(self_); }
  std::shared_ptr<TileSet> create(const Layout& layout) override {
    return script_.pages ? memory().store.create(layout) : memory().store.create(layout, *claim_);
  }
  std::byte* allocate(Index bytes) override { return claim_->allocate(bytes); }
  void free(std::byte* data, Index bytes) override { claim_->free(data, bytes); }
  bool widen_pins(Index /*bytes*/) override { return false; }
  StoreAnswer on_stored(std::function<void()> then) override {
    return [this, &cluster = cluster_, alive = std::weak_ptr(alive_), then](const StoreFault* fault) {
      if (alive.expired()) return;
      if (fault != nullptr) return cluster.failures.push_back(fault->message);
      later(then);
    };
  }
  void fail(Trouble /*trouble*/, const std::string& message) override {
    cluster_.failures.push_back(message);
  }

  void later(std::function<void()> event) {
    cluster_.events_.emplace_back([this, event = std::move(event)] {
      event();
      planner.balance();
      expand_later();
    });
  }

  std::map<int, PlannedArray*> arrays;
  std::map<std::uint64_t, int> calls_done;
  std::map<std::uint64_t, std::string> values_read;

 private:
  struct Task : PlannedTask {
    std::string blanks;  // a letter for each tile
    bool is_read = false;
  };

  std::optional<Claim> claim_;
  Recycler<Task> tasks_;
  std::vector<Task*> waiting_;

 public:
  Planner planner;

 private:
  static std::uint64_t read(const Task& task) {
    std::uint64_t digest = task.number;
    for (std::size_t k = 0; k < task.accesses.size(); ++k) {
      if (task.blanks[k] != 'b') digest = mix(digest, load(task.accesses[k].data));
    }
    return digest;
  }

  void finish(Task& task, std::uint64_t digest) {
    if (read(task) != digest) cluster_.failures.emplace_back("a tile changed under a running task");
    for (std::size_t k = 0; k < task.accesses.size(); ++k) {
      const Access& access = task.accesses[k];
      if (!task.borrowed) check_stamp(access);
      if (access.written) store(access.data, mix(digest, task.blanks[k] == 'b' ? k : load(access.data)));
    }
    if (task.is_read) {
      const std::string& text = values_read[task.number] = text_of(load(task.accesses[0].data));
      if (task.place != kEveryAgent) planner.tree().share(task.number, text);
    }
    ++calls_done[task.number];
    planner.finished(task);
  }

  void check_stamp(const Access& access) {
    if (access.written != (access.stamp == 0))
      cluster_.failures.emplace_back("a stamp is missing or needless");
    if (!access.written &&
        cluster_.stamped_.emplace(access.stamp, load(access.data)).first->second != load(access.data))
      cluster_.failures.emplace_back("one stamp stands for two contents");
  }

  void transfer(Copy& copy, const std::byte* from, std::byte* to) {
    later([this, &copy, from, to] {
      store(to, load(from));
      later([this, &copy] { planner.transferred(copy); });
    });
  }

  void expand_later() {
    if (std::exchange(expanding_, true)) return;
    cluster_.events_.emplace_back([this] {
      expanding_ = false;
      bool more = true;
      for (auto burst = cluster_.random_() % 20 + 1; burst > 0 && more; --burst) more = expand();
      planner.balance();
      if (more) expand_later();
    });
  }

  // False if the flow cannot go on now.
  bool expand() {
    if (!granted_ || planner.stopped() || planner.at_fence() || next_ > script_.steps.size()) return false;
    if (next_ > 0 && script_.steps[next_ - 1].kind == Step::Kind::fence) check_fence();
    if (reading_) {
      const std::uint64_t mark = planner.position() - 1;
      if (planner.tree().has(mark)) values_read[mark] = planner.tree().take(mark);
      if (!values_read.contains(mark)) return false;
      reading_ = false;
    }
    if (next_ == script_.steps.size()) {
      for (const auto& [index, array] : arrays) array->kept = true;
      planner.end();
    } else if (!take(script_.steps[next_])) {
      return false;
    }
    ++next_;
    return true;
  }

  void check_fence() {
    std::uint64_t first = 0;
    for (const Step& step : std::span(script_.steps).first(next_)) {
      first += for_each_call(step, [&](const Step&, std::uint64_t turn) {
        if (std::ranges::none_of(cluster_.jobs_[job_], [&](const auto& agent) {
              return agent->calls_done.contains(first + turn);
            })) {
          cluster_.failures.emplace_back("a fence let an agent pass an unfinished task");
        }
      });
    }
  }

  bool take(const Step& step) {
    if (step.kind == Step::Kind::fence) {
      planner.fence();
      return true;
    }
    if (step.kind == Step::Kind::drop) {
      planner.drop(*arrays.extract(step.array).mapped());
      return true;
    }
    if (step.kind == Step::Kind::create) {
      const Layout& layout = script_.layouts[step.array];
      if (!planner.has_room_for(layout.bytes_by_agent(cluster_.agents_)[index_of(self_)])) return false;
      PlannedArray* array = arrays[step.array] = planner.create(layout, "A" + std::to_string(step.array));
      if (array == nullptr || script_.pages) return true;
      array->for_each_own([&](Index i, Index j) {
        store(array->own(i, j).data, first_value(step.array, array->tile_at(i, j)));
      });
      return true;
    }
    if (step.kind == Step::Kind::range) return take_range(step);
    std::vector<Operand> operands;
    operands.reserve(step.uses.size());
    for (const Use& u : step.uses)
      operands.push_back({arrays.at(u.array), u.row, u.col, u.rows, u.cols, u.written, u.blank});
    if (step.kind == Step::Kind::read)
      return reading_ = planner.submit({1, operands, 0, reader_of(operands[0], 8)});
    // Only some agents take the short cut, so the hashes show whether it does what `submit` does.
    if (!step.place && index_of(self_) % 2 == 0 && planner.pass_over(1, operands, std::identity()))
      return true;
    return planner.submit({1, operands, step.priority, step.place});
  }

  bool take_range(const Step& step) {
    if (!expansion_) {
      range_ = range_of(step, [&](int array) { return arrays.at(array); });
      expansion_.emplace(planner, range_).start();
    }
    for (; !expansion_->done(); ++cluster_.looks) {
      if (!expansion_->submit()) return false;
    }
    expansion_.reset();
    return true;
  }

  Cluster& cluster_;
  int job_;
  AgentId self_;
  const Script& script_;
  const Claim::Wish wish_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool granted_ = false;
  std::size_t next_ = 0;
  bool expanding_ = false;
  bool reading_ = false;
  RangeCall range_;
  std::optional<RangeExpansion> expansion_;
};

Contents run_sequentially(const Script& script) {
  Contents contents;
  std::uint64_t number = 0;
  for (const Step& step : script.steps) {
    const auto at = [&](int array, Index i, Index j) -> auto& {
      return contents[{array, i + j * script.layouts[array].tile_rows()}];
    };
    if (step.kind == Step::Kind::create) {
      const Layout& layout = script.layouts[step.array];
      layout.for_each_tile([&](Index i, Index j) {
        at(step.array, i, j) = script.pages ? 0 : first_value(step.array, i + j * layout.tile_rows());
      });
    } else if (step.kind == Step::Kind::drop) {
      std::erase_if(contents, [&](const auto& entry) { return entry.first.first == step.array; });
    } else if (step.kind == Step::Kind::read) {
      const Use& use = step.uses.front();
      contents[{kReads, number}] = std::hash<std::string>()(text_of(at(use.array, use.row, use.col)));
    }
    number += for_each_call(step, [&](const Step& call, std::uint64_t turn) {
      std::uint64_t digest = number + turn, place = 0;
      for_each_tile(call, [&](const Use& use, Index i, Index j) {
        if (!use.blank) digest = mix(digest, at(use.array, i, j));
      });
      for_each_tile(call, [&](const Use& use, Index i, Index j) {
        if (use.written) at(use.array, i, j) = mix(digest, use.blank ? place : at(use.array, i, j));
        ++place;
      });
    });
  }
  return contents;
}

PlannerLimits least_memory(const Script& script, AgentId agent, int agents) {
  PlannerLimits limits;
  PagingNeeds needs;
  Index live = 0;
  for (const Step& step : script.steps) {
    if (step.kind == Step::Kind::create || step.kind == Step::Kind::drop) {
      const Index bytes = script.layouts[step.array].bytes_by_agent(agents)[index_of(agent)];
      live += step.kind == Step::Kind::create ? bytes : -bytes;
    }
    limits.array_bytes = std::max(limits.array_bytes, live);
    for_each_call(step, [&](const Step& call, std::uint64_t) {
      Index copies = 0, all = 0;
      for_each_tile(call, [&](const Use& use, Index i, Index j) {
        const Index bytes = script.layouts[use.array].tile_bytes(i, j);
        all += bytes;
        copies += script.layouts[use.array].holds(agent, i, j) ? 0 : bytes;
        needs.tile_bytes = std::max(needs.tile_bytes, bytes);
      });
      needs.task_bytes = std::max(needs.task_bytes, all);
      needs.copied_bytes = std::max(needs.copied_bytes, copies);
    });
  }
  limits.copy_bytes = needs.copied_bytes;
  if (!script.pages) return limits;
  const PagingShares shares(needs, agents, 0);
  limits.pin_bytes = shares.pins;
  limits.served_bytes = shares.served;
  return limits;
}

Cluster::Cluster(int agents, int agents_per_host, std::uint64_t seed)
    : agents_(agents),
      agents_per_host_(agents_per_host),
      random_(seed),
      budgets_(agents, 0),
      memories_(agents) {}

Cluster::~Cluster() {
  run();
  jobs_.clear();
  run();
}

SimulatedMemory& Cluster::memory_of(AgentId agent) {
  auto& memory = memories_[index_of(agent)];
  if (memory == nullptr) {
    memory = std::make_unique<SimulatedMemory>(agent, budgets_[index_of(agent)], Index{1} << 40,
                                               [this](auto event) { events_.push_back(std::move(event)); });
  }
  return *memory;
}

int Cluster::add_job(const Script& script, Index window, Index slack, int odd_one, const Script* odd_script) {
  const int job = static_cast<int>(jobs_.size());
  jobs_.emplace_back();
  for (int agent = 0; agent < agents_; ++agent) {
    PlannerLimits limits = least_memory(script, AgentId{agent}, agents_);
    limits.window = window;
    limits.copy_bytes += slack;
    limits.lent_bytes = 0;
    if (relaying) limits.relayed_bytes = 0;
    limits.pin_bytes += script.pages ? slack : 0;
    budgets_[agent] +=
        limits.copy_bytes + (script.pages ? limits.pin_bytes + limits.served_bytes : limits.array_bytes);
    jobs_[job].push_back(std::make_unique<Participant>(*this, job, AgentId{agent},
                                                       agent == odd_one ? *odd_script : script, limits));
  }
  return job;
}

void Cluster::run(Index most) {
  for (; most != 0 && !events_.empty(); --most) {
    // Mostly a recent event, so that some old ones are overtaken by long chains of newer ones.
    const std::size_t reach = random_() % 4 == 0 ? events_.size() : std::min<std::size_t>(events_.size(), 3);
    std::swap(events_[events_.size() - 1 - random_() % reach], events_.back());
    const std::function<void()> event = std::move(events_.back());
    events_.pop_back();
    event();
  }
}

void Cluster::cancel(int job) {
  for (const auto& agent : jobs_[job]) agent->later([&planner = agent->planner] { planner.stop(); });
}

void Cluster::retire(int job) { jobs_[job].clear(); }

bool Cluster::quiet(int job) const {
  return std::ranges::all_of(jobs_[job], [](const auto& agent) { return agent->planner.quiet(); });
}

bool Cluster::hashes_agree(int job) const {
  return std::ranges::all_of(
      jobs_[job], [&](const auto& agent) { return agent->planner.hash() == jobs_[job][0]->planner.hash(); });
}

Contents Cluster::contents(int job) const {
  Contents contents;
  for (const auto& agent : jobs_[job]) {
    const auto add = [&](int array, Index tile, std::uint64_t value) {
      auto& known = contents.try_emplace({array, tile}, value).first->second;
      if (known != value) known = 0;  // replicas differ
    };
    for (const auto& entry : agent->arrays) {
      const PlannedArray& array = *entry.second;
      array.for_each_own([&](Index i, Index j) {
        add(entry.first, array.tile_at(i, j), agent->memory().peek(array.tiles()->at(i, j)));
      });
    }
    for (const auto& [number, text] : agent->values_read)
      add(kReads, static_cast<Index>(number), std::hash<std::string>()(text));
  }
  return contents;
}

Index Cluster::allocated() {
  run();
  Index count = 0;
  for (const auto& memory : memories_) count += memory->blocks() + memory->store.totals().disk_used;
  return count;
}

Index Cluster::excess() const {
  Index most = 0;
  for (const auto& memory : memories_) most = std::max(most, memory->peak - memory->store.budget());
  return most;
}

Index Cluster::read_bytes() const {
  Index bytes = 0;
  for (const auto& memory : memories_) bytes += memory->store.totals().read_bytes;
  return bytes;
}

}  // namespace tileyard::simulation
