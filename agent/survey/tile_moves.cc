#include "agent/survey/tile_moves.h"

namespace tileyard {

// An owner is the sum of a part for i and a part for j.
bool lies_with(const RangeOperand& operand, const RangeOperand& runner, const IndexSpace& space) {
  if (&operand == &runner || operand.origin.empty() || operand.origin.array->layout().replicated())
    return true;
  const auto same = [&](Turn turn) { return operand.owner_at(turn) == runner.owner_at(turn); };
  const Turn ours = operand.period(), theirs = runner.period();
  const Span i = space.i(), j = space.j();
  for (Index x = i.begin; x < std::min(i.end, i.begin + ours.i * theirs.i); ++x) {
    if (!same({x, j.begin})) return false;
  }
  for (Index x = j.begin; x < std::min(j.end, j.begin + ours.j * theirs.j); ++x) {
    if (!same({i.begin, x})) return false;
  }
  return true;
}

void TileMoves::call(std::span<const Operand> operands, AgentId place) {
  for (const Operand& operand : operands) {
    if (operand.array->layout().replicated()) continue;
    operand.for_each_tile([&](Index i, Index j) {
      if (operand.written) {
        readers_[operand.array->id()].erase({j, i});
        return write(operand, i, j, place);
      }
      if (place != kEveryAgent) return read(*operand.array, i, j, place);
      for (std::int32_t reader = 0; reader < agents_; ++reader) read(*operand.array, i, j, AgentId{reader});
    });
  }
}

void TileMoves::range(const RangeCall& range, const RangeOperand& runner) {
  const IndexSpace& space = range.space;
  for (const RangeOperand& operand : range.operands) {
    if (operand.origin.empty()) continue;
    const FlowArray& array = *operand.origin.array;
    const bool local = lies_with(operand, runner, space);
    if (!operand.origin.written) {
      const auto any = [](Index) { return true; };
      if (local) continue;
      range.for_each_pairing(operand, runner, any, any, [&](Turn turn) {
        read(array, operand.row_at(turn), operand.col_at(turn), runner.owner_at(turn));
      });
      continue;
    }
    if (!local) {
      space.for_each([&](Turn turn) {
        write(operand.origin, operand.row_at(turn), operand.col_at(turn), runner.owner_at(turn));
      });
    }
    Readers& readers = readers_[array.id()];
    const Span rows = operand.rows_in(space), cols = operand.cols_in(space);
    for (auto next = readers.lower_bound({cols.begin, rows.begin}); next != readers.end();) {
      const auto [j, i] = next->first;
      if (j >= cols.end) break;
      if (i < rows.begin || i >= rows.end)
        next = readers.lower_bound({i < rows.begin ? j : j + 1, rows.begin});
      else
        next = operand.names(space, i, j) ? readers.erase(next) : std::next(next);
    }
  }
}

void TileMoves::read(const FlowArray& array, Index i, Index j, AgentId reader) {
  const AgentId owner = array.owner(i, j);
  if (reader == owner) return;
  auto& readers = readers_[array.id()][{j, i}];
  auto* const place = std::ranges::lower_bound(readers, reader);
  if (place != readers.end() && *place == reader) return;
  readers.insert(place, reader);
  moved_(owner, reader, array.layout().tile_bytes(i, j));
}

void TileMoves::write(const Operand& operand, Index i, Index j, AgentId writer) {
  const AgentId owner = operand.array->owner(i, j);
  if (writer == owner) return;
  const Index bytes = operand.array->layout().tile_bytes(i, j);
  if (!operand.blank) moved_(owner, writer, bytes);
  moved_(writer, owner, bytes);
}

}  // namespace tileyard
