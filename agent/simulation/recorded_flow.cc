#include "agent/simulation/recorded_flow.h"

#include <cmath>

namespace tileyard {
namespace {

// The unit of effort is one planner's look at one tile of a call. The limit is a few seconds' worth.
constexpr Index kUsualEffort = 1'500'000'000;
constexpr Index kEffortOfATask = 200;
constexpr Index kEffortOfAnArray = 400;
constexpr Index kEffortOfATileState = 64;
constexpr Index kEffortOfARange = 40;
// Together these keep a simulation to a few GiB. Nearly each tile has a copy in each row or column of the
// grid.
constexpr Index kMostWords = Index{1} << 27;
constexpr Index kMostTileStates = Index{1} << 25;
constexpr Index kWordsOfARange = sizeof(RecordedRange) / sizeof(std::uint32_t);
constexpr Index kWordsOfAForm = 2 * sizeof(Form) / sizeof(std::uint32_t);

std::uint32_t place_in_flow(const FlowArray& array) { return static_cast<std::uint32_t>(array.id()) - 1; }
Index tiles_of(const Layout& layout) { return layout.tile_rows() * layout.tile_cols(); }

}  // namespace

bool RecordedFlow::afford(Index words, Index effort) {
  too_large_ = too_large_ || (size_ += words) > kMostWords ||
               most_tiles_ * static_cast<Index>(std::sqrt(agents_)) > kMostTileStates;
  too_slow_ = too_slow_ || (!thorough_ && (effort_ += effort) > kUsualEffort);
  return whole();
}

void RecordedFlow::add(const Form& form) {
  if (forms_.empty() || forms_[last_form_] != form) {
    const auto [known, fresh] = numbers_.try_emplace(form, static_cast<std::uint32_t>(forms_.size()));
    last_form_ = known->second;
    if (fresh) {
      forms_.push_back(form);
      size_ += kWordsOfAForm;
    }
  }
  words_.push_back(last_form_);
}

void RecordedFlow::create(const Layout& layout) {
  most_tiles_ = std::max(most_tiles_, tiles_ += tiles_of(layout));
  if (!afford(kWordsOfAForm + Index{4} * agents_,
              (kEffortOfAnArray + layout.tile_rows() + layout.tile_cols()) * agents_ +
                  tiles_of(layout) * kEffortOfATileState))
    return;
  add({.kind = Form::Kind::create, .array = static_cast<std::uint32_t>(layouts_.size())});
  layouts_.push_back(layout);
  bytes_.push_back(layout.bytes_by_agent(agents_));
}

void RecordedFlow::drop(const FlowArray& array) {
  tiles_ -= tiles_of(array.layout());
  if (afford(1, agents_)) add({.kind = Form::Kind::drop, .array = place_in_flow(array)});
}

void RecordedFlow::call(Form::Kind kind, const Call& call, AgentId place, const TaskCost& cost) {
  Index tiles = 0;
  for (const Operand& operand : call.operands) tiles += operand.rows * operand.cols;
  if (!afford(1 + 2 * std::ssize(call.operands),
              (tiles + 1) * agents_ + kEffortOfATask * (place == kEveryAgent ? agents_ : 1)))
    return;
  Form form{.kind = kind, .cost = cost, .priority = call.priority, .place = call.place};
  // An empty range has no effect on the graph, and its place may be any number.
  for (const Operand& o : call.operands) {
    if (!o.empty()) form.operands.push_back({place_in_flow(*o.array), o.rows, o.cols, o.written, o.blank});
  }
  add(form);
  for (const Operand& o : call.operands) {
    if (o.empty()) continue;
    words_.push_back(static_cast<std::uint32_t>(o.row));
    words_.push_back(static_cast<std::uint32_t>(o.col));
  }
}

void RecordedFlow::range(const RangeCall& call, const ZoneCosts& costs) {
  if (!afford(1 + kWordsOfARange, kEffortOfARange * agents_ + kEffortOfATask * call.space.count())) return;
  add({.kind = Form::Kind::range});
  RecordedRange& range = ranges_.emplace_back(call);
  range.costs = costs;
  auto& operands = range.call.operands;
  operands.erase(std::ranges::remove_if(operands, &Operand::empty, &RangeOperand::origin).begin(),
                 operands.end());
  const auto forget = [&](RangeOperand& operand) {
    range.arrays.push_back(place_in_flow(*std::exchange(operand.origin.array, nullptr)));
  };
  std::ranges::for_each(operands, forget);
  if (range.call.place) forget(*range.call.place);
}

void RecordedFlow::fence() {
  if (afford(1, kEffortOfATask * agents_)) add({.kind = Form::Kind::fence});
}

}  // namespace tileyard
