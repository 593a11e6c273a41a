#include "kernels/tile/formulas/formula.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <ranges>

#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::formula {
namespace {

template <class T>
std::optional<T> parsed(std::string_view word) {
  T number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

Value number_in(std::string_view word) {
  if (const auto integer = parsed<Index>(word)) return *integer;
  const std::size_t comma = word.find(',');
  const auto real = parsed<double>(word.substr(0, comma));
  if (real && comma == std::string_view::npos) return *real;
  if (const auto imaginary = parsed<double>(word.substr(comma + 1)); real && imaginary)
    return Complex(*real, *imaginary);
  throw invalid_input("a formula has the unknown word '", word.substr(0, 40), "'");
}

std::string real_word(double x) {
  char digits[32];
  const std::string word(digits, std::to_chars(digits, std::end(digits), x).ptr);
  return word.find_first_of(".en") == std::string::npos ? word + ".0" : word;
}

bool holds(ElementType type, const Value& number) {
  if (!is_integer(type) || type == ElementType::boolean || !number.is_integer()) return true;
  return with_any_type(type, [&]<class T>() { return fits<T>(number.integer(), true); });
}

// Whether a number would overflow or underflow in single precision.
bool needs_double(const Value& x) {
  const auto is_lost = [](double part) {
    return part != 0 && std::isfinite(part) && !std::isnormal(static_cast<float>(part));
  };
  return x.is_number() && (is_lost(x.complex().real()) || is_lost(x.complex().imag()));
}

// Other products and functions of complex numbers are Hermitian too, but can have an imaginary part of -0
// above the diagonal, where a mirror image has +0. That sign picks the branch of a later function.
bool stays_hermitian(std::string_view name, const Value& first, const Value& last) {
  const auto is_positive = [](const Value& x) { return x.is_number() && !x.is_complex() && x.real() > 0; };
  if (name == "multiply") return is_positive(first) || is_positive(last);
  if (name == "divide") return is_positive(last);
  return name == "add" || name == "subtract" || name == "abs" || name == "real";
}

void repeat(ElementType type, const void* element, Index count, void* to) {
  with_any_type(type,
                [&]<class T>() { std::fill_n(static_cast<T*>(to), count, *static_cast<const T*>(element)); });
}

// The elements of a block whose corner is (row, col). It is part of one column, or whole columns.
const void* block_of(const Elements& x, ElementType type, Index row, Index col, Index rows, Index cols,
                     void* room) {
  const Index size = size_of(type);
  const auto at = [&](Index j) {
    return static_cast<const char*>(x.data) +
           ((x.rows == 1 ? 0 : row) + (x.cols == 1 ? 0 : j) * x.rows) * size;
  };
  if ((x.rows > 1 || rows == 1) && (x.cols > 1 || cols == 1)) return at(col);
  for (Index j = 0; j < cols; ++j) {
    char* const to = static_cast<char*>(room) + j * rows * size;
    if (x.rows == 1)
      repeat(type, at(col + j), rows, to);
    else
      std::memcpy(to, at(col + j), rows * size);
  }
  return room;
}

}  // namespace

ElementType own_type(const Value& number) {
  if (number.is_integer()) return ElementType::int64;
  return number.is_complex() ? ElementType::complex128 : ElementType::float64;
}

std::string word_for(const Value& number) {
  if (number.is_integer()) return concat(number.integer());
  const Complex z = number.complex();
  return number.is_complex() ? real_word(z.real()) + "," + real_word(z.imag()) : real_word(z.real());
}

Formula::Formula(std::string_view text, std::span<const ElementType> operands) {
  for (const ElementType type : operands) add({.type = type, .operand = static_cast<int>(steps_.size())});
  std::vector<Term> stack, earlier;
  for (const auto word : std::views::split(text, ' ')) {
    if (word.empty()) continue;
    earlier.push_back(read({word.begin(), word.end()}, stack, earlier));
    stack.push_back(earlier.back());
  }
  if (stack.size() != 1) throw invalid_input("a formula must leave one value, not ", stack.size());
  result_ = typed(stack[0], common_type(stack));
}

Formula::Term Formula::read(std::string_view word, std::vector<Term>& stack,
                            const std::vector<Term>& earlier) {
  const auto take = [&](int count) {
    if (std::ssize(stack) < count)
      throw invalid_input("in a formula, ", word, " needs ", count, " values before it");
    std::vector<Term> taken(stack.end() - count, stack.end());
    stack.resize(stack.size() - count);
    return taken;
  };
  if (word.size() == 1 && word[0] >= 'A' && word[0] <= 'Z') {
    const int operand = word[0] - 'A';
    if (operand < std::ssize(steps_) && steps_[operand].operand == operand) return {operand};
    throw invalid_input("a formula names the operand ", word, ", which is not given");
  }
  if (word[0] == '@') {
    if (const auto place = parsed<std::size_t>(word.substr(1)); place && *place < earlier.size())
      return earlier[*place];
  }
  for (auto type = ElementType::float32; type <= kLastElementType;
       type = ElementType{static_cast<int>(type) + 1}) {
    if (word == name_of(type)) return {typed(take(1)[0], type, true)};
  }
  if (const Function* function = function_named(word)) return apply(*function, take(function->operands));
  return {kNone, number_in(word)};
}

ElementType Formula::common_type(std::span<const Term> terms) const {
  std::optional<ElementType> type;
  for (const Term& term : terms) {
    if (term.step != kNone) type = promote(type.value_or(ElementType::boolean), steps_[term.step].type);
  }
  const bool only_numbers = !type;
  ElementType common = type.value_or(ElementType::int64);
  for (const Term& term : terms) {
    if (term.step == kNone)
      common =
          only_numbers ? promote(common, own_type(term.number)) : type_beside(own_type(term.number), common);
  }
  return common;
}

Formula::Term Formula::apply(const Function& function, std::span<const Term> terms) {
  using enum ElementType;
  const bool chooses = function.typing == Typing::choice;
  ElementType type = function.typing == Typing::logical ? boolean : common_type(terms.subspan(int{chooses}));
  if (is_integer(type) && function.typing == Typing::floating) type = promote(type, float32);
  if (is_integer(type) && function.typing == Typing::quotient) type = float64;
  if (type == boolean && function.on(type).run == nullptr) type = int8;
  const Value &first = terms.front().number, &last = terms.back().number;
  if (function.typing == Typing::comparison && !(holds(type, first) && holds(type, last))) type = int64;
  if (function.on(type).run == nullptr) throw invalid_input(function.name, " does not take ", name_of(type));
  if (function.name == "power" && last.is_number() && !last.is_complex()) {
    if (last.real() == 2 || (last.real() == 0.5 && !is_complex(type))) {
      const Term base{typed(terms[0], type)};
      return apply(*function_named(last.real() == 2 ? "square" : "sqrt"), {&base, 1});
    }
    if (is_integer(type) && last.real() < 0)
      throw invalid_input("an integer cannot be raised to a negative power: convert it to float64 first");
  }

  const ElementType result = function.on(type).result;
  if (is_complex(type) ? !stays_hermitian(function.name, first, last) : is_complex(result))
    keeps_symmetry_ = false;
  if (is_single(type) && std::ranges::any_of(terms, needs_double, &Term::number))
    type = promote(type, float64);
  Step step{function.on(type).result, function.on(type).run};
  for (std::size_t k = 0; k < terms.size(); ++k)
    step.from[k] = typed(terms[k], chooses && k == 0 ? boolean : type);
  return {typed({add(std::move(step))}, result)};
}

int Formula::typed(const Term& term, ElementType type, bool checked) {
  if (term.step != kNone) {
    const ElementType from = steps_[term.step].type;
    return from == type ? term.step : add({type, conversion(from, type, checked), {term.step, kNone, kNone}});
  }
  if (!holds(type, term.number)) {
    throw invalid_input(term.number.integer(), " does not fit in ", name_of(type),
                        ": convert the array to int64 first");
  }
  if (term.number.is_complex()) keeps_symmetry_ = false;
  if (checked && !term.number.is_integer()) return typed({typed(term, own_type(term.number))}, type, true);
  return add({.type = type, .constant = term.number});
}

int Formula::add(Step step) {
  steps_.push_back(std::move(step));
  return static_cast<int>(steps_.size()) - 1;
}

void* Formula::room_of(const Step& step) const { return &rooms_[step.room]; }

// A result's room passes on after its last use. Constants are spread over theirs once.
void Formula::prepare() {
  std::vector<int> last_use(steps_.size()), spare;
  for (int k = 0; k < std::ssize(steps_); ++k) {
    for (const int from : steps_[k].from) {
      if (from != kNone) last_use[from] = k;
    }
  }
  int rooms = 0;
  for (int k = 0; k < std::ssize(steps_); ++k) {
    Step& step = steps_[k];
    const bool reuses = step.run != nullptr && !spare.empty();
    step.room = reuses ? spare.back() : rooms++;
    if (reuses) spare.pop_back();
    for (const int from : step.from) {
      if (from == kNone || steps_[from].run == nullptr || last_use[from] != k) continue;
      spare.push_back(steps_[from].room);
      last_use[from] = kNone;
    }
  }
  rooms_ = std::make_unique_for_overwrite<Room[]>(rooms);
  values_.resize(steps_.size());
  for (const Step& step : steps_) {
    if (step.constant.empty()) continue;
    with_any_type(step.type, [&]<class T>() {
      const Value& x = step.constant;
      std::fill_n(static_cast<T*>(room_of(step)), kBlock,
                  x.is_integer() ? element_cast<T>(x.integer()) : element_cast<T>(x.complex()));
    });
  }
}

void Formula::evaluate(std::span<const Elements> operands, Index rows, Index cols, void* results) {
  if (!rooms_) prepare();
  const Index size = size_of(type()), across = std::max<Index>(kBlock / std::max<Index>(rows, 1), 1);
  for (Index col = 0; col < cols; col += across) {
    for (Index row = 0; row < rows; row += kBlock) {
      const Index height = std::min(kBlock, rows - row), width = std::min(across, cols - col);
      void* const out = static_cast<char*>(results) + (row + col * rows) * size;
      for (int k = 0; k <= result_; ++k) {
        const Step& step = steps_[k];
        void* const room = k == result_ && step.run != nullptr ? out : room_of(step);
        values_[k] = step.operand == kNone
                         ? room
                         : block_of(operands[step.operand], step.type, row, col, height, width, room);
        if (step.run == nullptr) continue;
        const void* from[3];
        std::ranges::transform(step.from, from, [&](int each) { return values_[std::max(each, 0)]; });
        step.run(from, room, height * width);
      }
      if (values_[result_] != out) std::memcpy(out, values_[result_], height * width * size);
    }
  }
}

Value Formula::at_zero() {
  return with_any_type(type(), [&]<class T>() -> Value {
    alignas(Complex) const std::byte zero[sizeof(Complex)] = {};
    T result{};
    evaluate(std::vector<Elements>(kMostOperands, {zero, 1, 1}), 1, 1, &result);
    if constexpr (is_complex(type_of<T>))
      return Complex(result);
    else
      return result;
  });
}

}  // namespace tileyard::formula
