#include "core/workflow/parser.h"

#include <optional>

#include "core/workflow/function_names.h"
#include "core/workflow/lexer.h"
#include "core/workflow/size_limits.h"

namespace tileyard::workflow {
namespace {

// How tightly operators bind.
enum Level : std::uint8_t { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign, kPower };

Level level_of(Op op) {
  if (op == Op::logical_or) return kOr;
  if (op == Op::logical_and) return kAnd;
  if (op >= Op::less) return kComparison;
  if (op == Op::power) return kPower;
  return op <= Op::subtract ? kSum : kProduct;
}

[[noreturn]] void refuse_depth() {
  throw LimitError("an expression is more than ", kMaxExpressionDepth,
                   " operations deep: split it into several steps");
}

void adopt(Syntax& parent, Syntax child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxExpressionDepth) refuse_depth();
  parent.operands.push_back(std::move(child));
}

// Puts a new node above `node`.
void wrap(Syntax& node, Syntax::Kind kind, Op op = Op::add) {
  Syntax child = std::exchange(node, {.kind = kind, .op = op});
  adopt(node, std::move(child));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {
    if (text.size() > kMaxExpressionBytes) {
      throw LimitError("an expression is longer than ", kMaxExpressionBytes,
                       " bytes: split it into several steps");
    }
    tokens_ = tokenize(text);
  }

  Syntax expression(int least = kOr) {
    if (++depth_ > kMaxExpressionDepth) refuse_depth();
    Syntax left = operand(least);
    bool compared = false;
    while (const std::optional<Op> op = binary_operator()) {
      const Level level = level_of(*op);
      if (level < least) break;
      if (level == kComparison && std::exchange(compared, true)) {
        throw invalid_input("comparisons cannot be chained in ", excerpt(text_), ": join them with 'and'");
      }
      ++next_;
      wrap(left, Syntax::Kind::operation, *op);
      adopt(left, expression(level == kPower ? kSign : level + 1));
    }
    --depth_;
    return left;
  }

  Syntax labelled_expression() {
    std::string label;
    if (peek().kind == Token::Kind::name && tokens_[next_ + 1].spelling == "=") {
      label = name();
      ++next_;
    }
    Syntax value = expression();
    value.label = std::move(label);
    return value;
  }

  std::string name() {
    if (peek().kind != Token::Kind::name || is_keyword(peek().spelling)) fail("a name");
    return std::string(tokens_[next_++].spelling);
  }

  bool accept(std::string_view spelling) {
    if (peek().spelling != spelling) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view spelling, const char* wanted) {
    if (!accept(spelling)) fail(wanted);
  }

  void finish() const {
    if (peek().kind != Token::Kind::end)
      fail(peek().spelling == "=" ? "'==' or nothing more" : "nothing more");
  }

 private:
  const Token& peek() const { return tokens_[next_]; }

  [[noreturn]] void fail(const char* wanted) const {
    if (peek().kind == Token::Kind::end)
      throw invalid_input("expected ", wanted, " at the end of ", excerpt(text_));
    throw invalid_input("expected ", wanted, ", not ", excerpt(peek().spelling), ", in ", excerpt(text_));
  }

  std::optional<Op> binary_operator() const {
    for (const Operator& candidate : operators()) {
      if (!is_unary(candidate.op) && !is_function(candidate.op) && candidate.spelling == peek().spelling)
        return candidate.op;
    }
    return std::nullopt;
  }

  Syntax operand(int least) {
    if (accept("+")) return expression(kSign);
    const bool negated = accept("-");
    const bool inverted = !negated && least <= kNot && accept("not");
    Syntax node = negated || inverted ? expression(negated ? kSign : kNot) : primary();
    if (negated || inverted) wrap(node, Syntax::Kind::operation, negated ? Op::negate : Op::logical_not);
    while (accept(".")) {
      wrap(node, Syntax::Kind::field);
      node.name = name();
    }
    return node;
  }

  Syntax primary() {
    if (peek().kind == Token::Kind::literal) return {.literal = tokens_[next_++].value};
    if (accept("(")) {
      Syntax inner = expression();
      expect(")", "')'");
      return inner;
    }
    if (peek().kind != Token::Kind::name || is_keyword(peek().spelling)) fail("a value");
    Syntax node{.kind = Syntax::Kind::name, .name = name()};
    if (is_prefix_of_call(node.name)) {
      ++next_;
      node.name += "." + name();
    }
    if (accept("("))
      arguments(node);
    else if (accept("["))
      indices(node);
    return node;
  }

  // Whether `word` and the next tokens begin a call such as `builtin.solve(`. Otherwise a dot takes a field.
  bool is_prefix_of_call(const std::string& word) const {
    return peek().spelling == "." && (word + "." == kBuiltInPrefix || word + "." == kUserPrefix) &&
           tokens_[next_ + 1].kind == Token::Kind::name && tokens_[next_ + 2].spelling == "(";
  }

  void arguments(Syntax& call) {
    call.kind = Syntax::Kind::call;
    while (!accept(")")) {
      adopt(call, labelled_expression());
      if (peek().spelling != ")") expect(",", "',' or ')'");
    }
  }

  void indices(Syntax& tiles) {
    tiles.kind = Syntax::Kind::tiles;
    do {
      Syntax index = expression();
      if (accept("..")) {
        wrap(index, Syntax::Kind::range);
        adopt(index, expression());
      }
      adopt(tiles, std::move(index));
    } while (accept(","));
    expect("]", "',' or ']'");
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

bool is_keyword(std::string_view word) { return word == "and" || word == "or" || word == "not"; }

Syntax parse_expression(std::string_view text) {
  Parser parser(text);
  Syntax expression = parser.expression();
  parser.finish();
  return expression;
}

Syntax parse_statement(std::string_view text) {
  Parser parser(text);
  Syntax statement = parser.labelled_expression();
  parser.finish();
  return statement;
}

LoopSyntax parse_loop(std::string_view text) {
  Parser parser(text);
  LoopSyntax loop{.variable = parser.name()};
  parser.expect("in", "'in' (as in 'i in 0..n')");
  loop.begin = parser.expression();
  parser.expect("..", "'..' (as in 'i in 0..n')");
  loop.end = parser.expression();
  loop.step = parser.accept("by") ? parser.expression() : Syntax{.literal = 1};
  parser.finish();
  return loop;
}

}  // namespace tileyard::workflow
