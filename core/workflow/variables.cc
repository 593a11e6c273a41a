#include "core/workflow/variables.h"

#include "core/workflow/lexer.h"

namespace tileyard::workflow {

std::vector<const ty_array*> arrays_in(ty_flow* flow, const ty_value& value) {
  if (value.kind == TY_ARRAY) return {value.as.array};
  std::vector<const ty_array*> arrays;
  ty_value field{};
  for (std::int32_t i = 0;
       value.kind == TY_RECORD && flow->host->record_field(value.as.record, i, &field) != nullptr; ++i) {
    if (field.kind == TY_ARRAY) arrays.push_back(field.as.array);
  }
  return arrays;
}

Variables::Variables(const Code& code, Flow& flow)
    : code_(code), flow_(flow), values_(code.names.size()), bindings_(code.names.size()) {
  values_[kZeroSlot] = integer_value(0);
  for (Slot slot = kFirstNamedSlot; slot < code.first_variable(); ++slot)
    set(slot, code.parameters[slot - kFirstNamedSlot].value);
}

void Variables::refuse_empty(Slot slot) const {
  const Binding& binding = bindings_[slot];
  if (binding.fate == nullptr)
    throw invalid_input(code_.names[slot], " has no value, because no step that assigns it has run");
  throw invalid_input(code_.names[slot], " has no value any more, because it ", binding.fate,
                      binding.fate_line > 0 ? concat(" on line ", binding.fate_line) : "");
}

void Variables::set(Slot slot, Value value) {
  take(slot);
  Binding& binding = bindings_[slot];
  binding.owner = std::move(value);
  values_[slot] = binding.owner.raw();
  binding.arrays = arrays_in(flow_.raw(), values_[slot]);
  for (const ty_array* array : binding.arrays) ++holders_[array];
  mark_unpublished(slot);
}

void Variables::set_number(Slot slot, const ty_value& number) {
  if (is_object(values_[slot])) take(slot);
  values_[slot] = number;
  mark_unpublished(slot);
}

Value Variables::take(Slot slot) {
  if (!is_object(values_[slot])) return {};
  Binding& binding = bindings_[slot];
  for (const ty_array* array : std::exchange(binding.arrays, {})) {
    if (--holders_[array] == 0) holders_.erase(array);
  }
  binding.use.clear();
  values_[slot] = {};
  return std::exchange(binding.owner, {});
}

void Variables::clear(Slot slot, const char* fate, std::int32_t line) {
  publish();
  take(slot);
  values_[slot] = {};
  bindings_[slot].fate = fate;
  bindings_[slot].fate_line = line;
}

void Variables::swap(Slot a, Slot b) {
  for (const Slot slot : {a, b}) {
    if (values_[slot].kind == TY_NONE) refuse_empty(slot);
  }
  std::swap(values_[a], values_[b]);
  std::swap(bindings_[a].owner, bindings_[b].owner);
  std::swap(bindings_[a].arrays, bindings_[b].arrays);
  std::swap(bindings_[a].use, bindings_[b].use);
  for (const Slot slot : {a, b}) {
    if (values_[slot].kind == TY_TEXT) values_[slot] = bindings_[slot].owner.raw();
    mark_unpublished(slot);
  }
}

void Variables::note_kept(const std::string& use, const Value& value) {
  for (const ty_array* array : arrays_in(flow_.raw(), value.raw())) kept_.emplace(array, use);
  kept_values_.push_back(value);
}

void Variables::note_given_up(const std::string& use) {
  std::erase_if(kept_, [&](const auto& entry) { return entry.second == use; });
}

bool Variables::kept(const ty_array* array, std::string_view except) const {
  const auto [first, last] = kept_.equal_range(array);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second != except; });
}

void Variables::mark_unpublished(Slot slot) {
  if (slot < code_.first_variable() || flow_.surveying()) return;
  if (!std::exchange(bindings_[slot].unpublished, true)) unpublished_.push_back(slot);
}

void Variables::publish() {
  ty_flow* flow = flow_.raw();
  for (const Slot slot : unpublished_) {
    bindings_[slot].unpublished = false;
    const ty_value& value = values_[slot];
    if (is_number(value) || value.kind == TY_TEXT)
      detail::check(flow->host->report(flow, code_.names[slot].c_str(), &value));
  }
  unpublished_.clear();
}

void Variables::steer(const std::map<std::string, std::string>& parameters) {
  for (const auto& [name, text] : parameters) {
    if (const Slot slot = code_.find_parameter(name); slot != kEmptySlot) set(slot, parameter_value(text));
  }
  ++epoch_;
}

void Variables::restore(const Snapshot& earlier) {
  for (Slot slot = code_.first_variable(); slot < std::ssize(values_); ++slot) {
    set(slot, earlier.bindings[slot].owner);
    bindings_[slot].use = earlier.bindings[slot].use;
    if (earlier.values[slot].kind != TY_TEXT) values_[slot] = earlier.values[slot];
  }
  kept_ = earlier.kept;
}

void Variables::merge(const Snapshot& other, const std::vector<Slot>& slots) {
  for (Slot slot = code_.first_variable(); slot < std::ssize(values_); ++slot) {
    if (!is_object(values_[slot]) && is_object(other.values[slot])) set(slot, other.bindings[slot].owner);
  }
  for (const Slot slot : slots) {
    const ty_value& here = values_[slot];
    const ty_value& there = other.values[slot];
    const bool agreed =
        here.kind == TY_INTEGER && there.kind == TY_INTEGER && here.as.integer == there.as.integer;
    if (agreed || is_object(here) || (here.kind == TY_NONE && there.kind == TY_NONE)) continue;
    values_[slot] = unknown(std::max(likely_kind(here), likely_kind(there)));
  }
}

void Variables::forget(const std::vector<Slot>& slots) {
  for (const Slot slot : slots) {
    ty_value& value = values_[slot];
    if (!is_object(value)) value = unknown(value.kind == TY_NONE ? TY_ARRAY : likely_kind(value));
  }
}

}  // namespace tileyard::workflow
