#include "core/workflow/liveness.h"

#include <bitset>
#include <memory>
#include <ranges>

namespace tileyard::workflow {
namespace {

// Walks backwards, keeping the set of variables whose present value may still be read.
class Liveness {
 public:
  explicit Liveness(Code& code) : code_(code) {}

  void mark() {
    if (code_.streamed) live_.set();
    for (Destination& destination : code_.destinations) read_all(destination.value);
    pass(code_.steps);
    for (Source& source : std::views::reverse(code_.sources)) {
      source.unused = !live_[source.slot];
      for (const auto* size : {&source.rows, &source.tile, &source.tile_width, &source.seed}) {
        if (*size) read_all(**size);
      }
      for (const Expression& extent : source.cols) read_all(extent);
    }
  }

 private:
  using Set = std::bitset<kFirstNamedSlot + kMaxWorkflowNames>;
  using Kind = Instruction::Kind;

  void mention(Slot slot, bool live) {
    if (slot < code_.first_variable()) return;
    live_[slot] = live;
    mentioned_.push_back(slot);
  }

  // Reads without giving anything up.
  void read_all(const Expression& expression) {
    walk(expression, [&](const Expression& part) {
      if (part.kind == Expression::Kind::variable) mention(part.slot, true);
    });
  }

  void read(Expression& expression) {
    if (expression.kind == Expression::Kind::variable) {
      expression.last_use = !live_[expression.slot];
      mention(expression.slot, true);
    }
    for (Expression& operand : std::views::reverse(expression.operands)) read(operand);
  }

  void read(const TileArgument& tiles) {
    mention(tiles.array, true);
    for (const TileArgument::Axis* axis : {&tiles.row, &tiles.col}) {
      read_all(axis->begin);
      if (axis->end) read_all(*axis->end);
    }
  }

  void read(const TileCall& call) {
    for (const TileArgument& tiles : call.tiles) read(tiles);
    for (const ScalarArgument& scalar : call.varying) read_all(scalar.value);
    if (call.priority) read_all(*call.priority);
    if (call.place) read(*call.place);
  }

  void iteration(Instruction& loop) {
    if (loop.kind == Kind::repeat && loop.operands.size() > 2) read(loop.operands[2]);
    pass(loop.body);
  }

  // What an iteration reads before assigning it is live at the end of the one before. A first pass finds
  // that, and a second marks the body. Loops inside a first pass need no second, which keeps this polynomial.
  void loop(Instruction& step, const Set& after) {
    const bool marking = std::exchange(marking_, false);
    iteration(step);
    live_ |= after;
    marking_ = marking;
    if (marking) iteration(step);
    live_ |= after;
    for (std::size_t i = step.kind == Kind::repeat ? 2 : 3; i-- > 0;) read(step.operands[i]);
  }

  void branch(Instruction& step, const Set& after) {
    pass(step.body);
    const auto taken = std::make_unique<Set>(std::exchange(live_, after));
    pass(step.otherwise);
    live_ |= *taken;
    read(step.operands[0]);
  }

  void pass(std::vector<Instruction>& steps) {
    const auto after = std::make_unique<Set>();
    for (Instruction& step : std::views::reverse(steps)) {
      *after = live_;
      const auto first = std::ssize(mentioned_);
      if (step.kind == Kind::loop || step.kind == Kind::repeat) {
        loop(step, *after);
      } else if (step.kind == Kind::branch) {
        branch(step, *after);
      } else if (step.kind == Kind::tile_call) {
        read(code_.tile_calls[step.call]);
      } else {
        for (const Slot target : step.targets) mention(target, step.kind == Kind::swap);
        for (Expression& operand : std::views::reverse(step.operands)) read(operand);
      }
      std::sort(mentioned_.begin() + first, mentioned_.end());
      mentioned_.erase(std::unique(mentioned_.begin() + first, mentioned_.end()), mentioned_.end());
      step.dead.clear();
      std::copy_if(mentioned_.begin() + first, mentioned_.end(), std::back_inserter(step.dead),
                   [&](Slot slot) { return !(*after)[slot]; });
    }
  }

  Code& code_;
  Set live_;
  std::vector<Slot> mentioned_;
  bool marking_ = true;
};

}  // namespace

void mark_last_uses(Code& code) { Liveness(code).mark(); }

}  // namespace tileyard::workflow
