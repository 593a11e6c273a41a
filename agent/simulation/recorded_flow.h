// A job's flow, kept compactly, so that the program runs once and every simulated planner replays it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <deque>

#include "agent/simulation/task_cost.h"
#include "core/plan/range_call.h"

namespace tileyard {

// All of a step but where its tiles lie. A loop's steps share a few forms.
struct Form {
  enum class Kind : std::uint8_t { task, read, range, fence, create, drop };
  struct Tiles {
    std::uint32_t array = 0;  // its place in RecordedFlow::arrays
    Index rows = 0, cols = 0;
    bool written = false, blank = false;

    bool operator==(const Tiles&) const = default;
    template <class H>
    friend H AbslHashValue(H state, const Tiles& tiles) {  // NOLINT(readability-identifier-naming)
      return H::combine(std::move(state), tiles.array, tiles.rows, tiles.cols, tiles.written, tiles.blank);
    }
  };

  bool operator==(const Form&) const = default;
  template <class H>
  friend H AbslHashValue(H state, const Form& form) {  // NOLINT(readability-identifier-naming)
    return H::combine(std::move(state), form.kind, form.array, form.cost, form.priority, form.place,
                      form.operands);
  }

  Kind kind = Kind::fence;
  std::uint32_t array = 0;  // that is created or dropped
  TaskCost cost;
  Index priority = 0;
  std::optional<AgentId> place;
  absl::InlinedVector<Tiles, 4> operands;
};

using ZoneCosts = std::array<TaskCost, IndexSpace::kZones>;

struct RecordedRange {
  RangeCall call;                                // with no arrays
  absl::InlinedVector<std::uint32_t, 6> arrays;  // of its operands, and then of its place
  ZoneCosts costs;
};

// One thread. A flow that outgrows the limits on memory, or on the effort of simulating it, is given up.
class RecordedFlow {
 public:
  RecordedFlow(std::int32_t agents, bool thorough) : agents_(agents), thorough_(thorough) {}

  void create(const Layout& layout);
  void drop(const FlowArray& array);
  // `kind` is `task` or `read`.
  void call(Form::Kind kind, const Call& call, AgentId place, const TaskCost& cost);
  void range(const RangeCall& call, const ZoneCosts& costs);
  void fence();

  bool whole() const { return !too_slow_ && !too_large_; }
  // Whether it was given up for a reason that `thorough` would not lift.
  bool too_large() const { return too_large_; }

  // For each step the number of its form, and then the first row and column of each operand.
  const std::vector<std::uint32_t>& words() const { return words_; }
  const Form& form(std::uint32_t number) const { return forms_[number]; }
  // In the order of the flow.
  const RecordedRange& range(std::size_t number) const { return ranges_[number]; }
  const Layout& layout(std::uint32_t array) const { return layouts_[array]; }
  Index bytes(std::uint32_t array, AgentId agent) const { return bytes_[array][index_of(agent)]; }
  // The most tiles, stored or not, that the job's arrays have at once.
  Index most_tiles() const { return most_tiles_; }

 private:
  // False if the flow has been given up.
  bool afford(Index words, Index effort);
  void add(const Form& form);

  const std::int32_t agents_;
  const bool thorough_;
  Index size_ = 0;  // in words, whether kept or not
  Index effort_ = 0;
  Index tiles_ = 0;
  Index most_tiles_ = 0;
  bool too_slow_ = false;
  bool too_large_ = false;

  std::vector<std::uint32_t> words_;
  std::vector<Form> forms_;
  absl::flat_hash_map<Form, std::uint32_t> numbers_;
  std::uint32_t last_form_ = 0;
  std::deque<RecordedRange> ranges_;
  std::vector<Layout> layouts_;
  std::vector<std::vector<Index>> bytes_;  // by array and agent
};

}  // namespace tileyard
