#include "core/workflow/scope.h"

#include "core/signature/suggestion.h"
#include "core/workflow/lexer.h"
#include "core/workflow/parser.h"
#include "core/workflow/paths.h"

namespace tileyard::workflow {

void Scope::add_parameter(const std::string& name, Value value) {
  add(name);
  code_.parameters.push_back({.value = std::move(value)});
}

Slot Scope::add_array(const std::string& name) {
  if (knows(name)) throw invalid_input(name, " is both a parameter and an array: rename one");
  return add(name);
}

Slot Scope::assign(const std::string& name) {
  const Slot slot = find(name);
  if (slot == kEmptySlot) return add(name);
  if (slot < code_.first_variable()) {
    throw invalid_input(name, " is a ", slot < kFirstNamedSlot ? "loop's variable" : "parameter",
                        ", which no step can assign: use another name");
  }
  awaited_.erase(slot);
  return slot;
}

Slot Scope::enter_loop(const std::string& counter) {
  if (const Slot slot = find(counter); slot != kEmptySlot && !awaited_.contains(slot)) {
    throw invalid_input("the loop's variable ", counter, " is already in use: choose another name");
  }
  loops_.push_back(counter);
  return kFirstLoopSlot + static_cast<Slot>(loops_.size()) - 1;
}

void Scope::leave_loop() {
  if (loops_.size() == 1 && !awaited_.empty()) {
    line = awaited_.begin()->second;
    refuse_unknown(code_.names[awaited_.begin()->first]);
  }
  loops_.pop_back();
}

Slot Scope::read(const std::string& name) {
  if (const Slot slot = find(name); slot != kEmptySlot) return slot;
  if (!in_loop()) refuse_unknown(name);
  return awaited_.emplace(add(name), line).first->first;
}

Slot Scope::read_variable(const std::string& name) {
  const Slot slot = read(name);
  if (slot < code_.first_variable()) {
    throw invalid_input(name, " is a ", slot < kFirstNamedSlot ? "loop's variable" : "parameter",
                        ", not an array");
  }
  return slot;
}

WorkflowParameter* Scope::parameter(Slot slot) const {
  return slot >= kFirstNamedSlot && slot < code_.first_variable() ? &code_.parameters[slot - kFirstNamedSlot]
                                                                  : nullptr;
}

void Scope::swap(Slot a, Slot b) {
  swaps_.emplace(a, b);
  swaps_.emplace(b, a);
}

std::set<Slot> Scope::written() const {
  std::set<Slot> all = written_;
  std::vector<Slot> unvisited(all.begin(), all.end());
  while (!unvisited.empty()) {
    auto [swapped, end] = swaps_.equal_range(unvisited.back());
    unvisited.pop_back();
    for (; swapped != end; ++swapped) {
      if (all.insert(swapped->second).second) unvisited.push_back(swapped->second);
    }
  }
  return all;
}

Slot Scope::find(const std::string& name) const {
  if (name.empty()) return kEmptySlot;
  if (const auto loop = std::ranges::find(loops_, name); loop != loops_.end()) {
    return kFirstLoopSlot + static_cast<Slot>(loop - loops_.begin());
  }
  const auto found = slots_.find(name);
  return found == slots_.end() ? kEmptySlot : found->second;
}

Slot Scope::add(const std::string& name) {
  if (!is_identifier(name) || is_keyword(name)) {
    throw invalid_input(
        excerpt(name),
        " cannot be a name: use letters, digits and '_', with no digit first, other than and, or and not");
  }
  if (slots_.size() >= kMaxWorkflowNames) {
    throw LimitError("the workflow has more than ", kMaxWorkflowNames,
                     " parameters, arrays and variables: reuse names");
  }
  code_.names.push_back(name);
  return slots_[name] = static_cast<Slot>(code_.names.size()) - 1;
}

void Scope::refuse_unknown(const std::string& name) const {
  std::vector<std::string> known;
  for (const auto& [other, slot] : slots_) {
    if (!awaited_.contains(slot) && other != kDirectoryParameter) known.push_back(other);
  }
  throw invalid_input("unknown name ", excerpt(name), suggestion(name, known));
}

}  // namespace tileyard::workflow
