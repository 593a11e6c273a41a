// The values of one running workflow, and who else has their tiles. Only the job's own stack uses it.
#pragma once

#include <tileyard/flow.h>

#include <map>
#include <string>
#include <vector>

#include "core/workflow/code.h"

namespace tileyard::workflow {

// An array itself, or the arrays of a record.
std::vector<const ty_array*> arrays_in(ty_flow* flow, const ty_value& value);

class Variables {
 public:
  // All that a variable is.
  struct Binding {
    Value owner;  // of an array, a record or a text
    std::vector<const ty_array*> arrays;
    std::string use;             // the kept name that it still stands for
    const char* fate = nullptr;  // why it has no value any more
    std::int32_t fate_line = 0;
    bool unpublished = false;
  };
  struct Snapshot {
    std::vector<ty_value> values;
    std::vector<Binding> bindings;
    std::multimap<const ty_array*, std::string> kept;
  };

  Variables(const Code& code, Flow& flow);

  // Borrowed. TY_NONE if the slot has no value. The reference stays valid for the whole job.
  const ty_value& operator[](Slot slot) const { return values_[slot]; }
  ty_value& counter(Slot slot) { return values_[slot]; }
  [[noreturn]] void refuse_empty(Slot slot) const;

  void set(Slot slot, Value value);
  // The fast way to assign a number, or an unknown value. `publish` will report it.
  void set_number(Slot slot, const ty_value& number);
  // Takes an array or a record out of its variable, and leaves anything else alone.
  Value take(Slot slot);
  // Empties the variable, and remembers why: "was freed".
  void clear(Slot slot, const char* fate, std::int32_t line);
  void swap(Slot a, Slot b);

  // Notes that the cluster keeps `value` under the name `use`, whatever becomes of the variables.
  void note_kept(const std::string& use, const Value& value);
  void note_given_up(const std::string& use);
  // Which kept name a variable stands for, until it is assigned. Empty if none.
  std::string& use_of(Slot slot) { return bindings_[slot].use; }
  // Whether the cluster keeps these tiles under any name but `except`.
  bool kept(const ty_array* array, std::string_view except = {}) const;
  // Whether a variable or the cluster has these tiles.
  bool held(const ty_array* array) const { return holders_.contains(array) || kept(array); }

  // Reports the scalars that were assigned since the last time.
  void publish();

  // Counts the changes of parameters, from 1.
  std::uint64_t epoch() const { return epoch_; }
  void steer(const std::map<std::string, std::string>& parameters);

  // For surveys, which take both sides of a branch, and cut loops short.
  Snapshot snapshot() const { return {values_, bindings_, kept_}; }
  void restore(const Snapshot& earlier);
  // Makes each of `slots` unknown unless `other` agrees on it, and fills those that only `other` has.
  void merge(const Snapshot& other, const std::vector<Slot>& slots);
  // Makes each of `slots` unknown, except for arrays and records.
  void forget(const std::vector<Slot>& slots);

 private:
  void mark_unpublished(Slot slot);

  const Code& code_;
  Flow& flow_;
  std::vector<ty_value> values_;
  std::vector<Binding> bindings_;
  std::map<const ty_array*, int> holders_;
  std::multimap<const ty_array*, std::string> kept_;
  std::vector<Value> kept_values_;  // so that no other array gets the address of one in `kept_`
  std::vector<Slot> unpublished_;
  std::uint64_t epoch_ = 1;
};

}  // namespace tileyard::workflow
