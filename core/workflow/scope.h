// What names mean while a workflow is compiled. Its methods throw invalid-input Errors.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/workflow/code.h"

namespace tileyard::workflow {

class Scope {
 public:
  explicit Scope(Code& code) : code_(code) {}

  // Parameters come first, in alphabetical order.
  void add_parameter(const std::string& name, Value value);
  Slot add_array(const std::string& name);
  // The slot of a variable that a step assigns.
  Slot assign(const std::string& name);

  // A `repeat` has no counter, and passes an empty name.
  Slot enter_loop(const std::string& counter);
  void leave_loop();
  bool in_loop() const { return !loops_.empty(); }

  bool knows(const std::string& name) const { return find(name) != kEmptySlot; }
  // In a loop, the name may be one that a later step of the loop assigns.
  Slot read(const std::string& name);
  // The same, but it must be an array or a variable.
  Slot read_variable(const std::string& name);
  // Null if the slot is no parameter's.
  WorkflowParameter* parameter(Slot slot) const;

  // Notes that the tiles in this variable may change.
  void write(Slot slot) { written_.insert(slot); }
  void swap(Slot a, Slot b);
  // The variables whose first tiles may change, under whichever name.
  std::set<Slot> written() const;

  // Of what is being compiled, for the error message.
  std::int32_t line = 0;

 private:
  Slot find(const std::string& name) const;
  Slot add(const std::string& name);
  [[noreturn]] void refuse_unknown(const std::string& name) const;

  Code& code_;
  std::map<std::string, Slot> slots_;
  std::vector<std::string> loops_;
  std::map<Slot, std::int32_t> awaited_;  // read but not yet assigned, with the line
  std::set<Slot> written_;
  std::multimap<Slot, Slot> swaps_;
};

}  // namespace tileyard::workflow
