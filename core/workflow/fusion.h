// Elementwise functions of arrays that are nested in one expression run as one formula, with no array between
// them. The routine `elementwise` lists those functions, and `evaluate` takes the formula.
#pragma once

#include "core/workflow/code.h"
#include "core/workflow/program.h"

namespace tileyard::workflow {

// For a call or an operation whose operands are compiled: marks those that can join its formula.
void plan_fusion(Expression& expression, const Functions& functions);

// A formula as it grows, in postfix order. It borrows its operands.
class PendingFormula {
 public:
  std::size_t size() const { return words_.size(); }
  void add(const ty_value& operand) { words_.push_back({operand, nullptr}); }
  void add(const Expression& function) { words_.push_back({{}, &function}); }
  void cut(std::size_t size) { words_.resize(size); }

  // Takes the words from `first` on, and gives the arguments of `evaluate`, of which one points into `text`.
  std::vector<ty_value> take(std::size_t first, const Signature& evaluate, std::string& text);

 private:
  struct Word {
    ty_value operand;
    const Expression* function;
  };

  std::vector<Word> words_;
};

}  // namespace tileyard::workflow
