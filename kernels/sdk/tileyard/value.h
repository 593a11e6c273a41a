// What a routine holds: counted references to arrays and records, and values of any kind.
// They belong to the routine's flow, and must not outlive the job or go to another thread.
#pragma once

#include <tileyard/loop.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tileyard {

// A request for an array. A zero asks for the default.
struct ArraySpec {
  Index rows = 0;
  Index cols = 0;
  ElementType type = ElementType::float64;
  Index tile_height = 0;
  Index tile_width = 0;
  Structure structure = Structure::full;
  Distribution distribution = Distribution::block_cyclic;
  std::int32_t grid_rows = 0;
  std::int32_t grid_cols = 0;
  std::int32_t dimensions = 2;
  std::string name;
  // With more than 2 dimensions, the shape: `rows`, and then numbers whose product is `cols`.
  std::array<Index, TY_MAX_DIMENSIONS> extents{};
};

class Array;
class Record;

// Nothing, a number, a text, an array or a record.
class Value {
 public:
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Value(T integer) : raw_{TY_INTEGER, {.integer = static_cast<Index>(integer)}} {}
  Value(double real) : raw_{TY_REAL, {.number = {real, 0}}} {}
  Value(Complex z) : raw_{TY_COMPLEX, {.number = {z.real(), z.imag()}}} {}
  Value(std::string_view text) : raw_{TY_TEXT, {}}, text_(text) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // Takes over a reference that the caller owns.
  static Value adopt(ty_flow* flow, const ty_value& raw) {
    Value value = raw.kind == TY_TEXT ? Value(raw.as.text) : Value();
    value.raw_ = raw;
    if (raw.kind == TY_ARRAY || raw.kind == TY_RECORD) value.flow_ = flow;
    return value;
  }
  // Adds a reference of its own.
  static Value share(ty_flow* flow, const ty_value& raw) {
    flow->host->retain(flow, &raw);
    return adopt(flow, raw);
  }

  Value(const Value& other) : flow_(other.flow_), raw_(other.raw_), text_(other.text_) {
    if (flow_ != nullptr) flow_->host->retain(flow_, &raw_);
  }
  Value(Value&& other) noexcept
      : flow_(std::exchange(other.flow_, nullptr)),
        raw_(std::exchange(other.raw_, {})),
        text_(std::move(other.text_)) {}
  Value& operator=(Value other) noexcept {
    std::swap(flow_, other.flow_);
    std::swap(raw_, other.raw_);
    text_.swap(other.text_);
    return *this;
  }
  ~Value() {
    if (flow_ != nullptr) flow_->host->release(flow_, &raw_);
  }

  bool empty() const { return raw_.kind == TY_NONE; }
  bool is_integer() const { return raw_.kind == TY_INTEGER; }
  bool is_complex() const { return raw_.kind == TY_COMPLEX; }
  bool is_number() const { return is_integer() || raw_.kind == TY_REAL || is_complex(); }
  bool is_text() const { return raw_.kind == TY_TEXT; }
  bool is_array() const { return raw_.kind == TY_ARRAY; }
  bool is_record() const { return raw_.kind == TY_RECORD; }

  // Each throws an invalid-input Error for a value of another kind.
  Index integer() const { return expect(is_integer(), "an integer").as.integer; }
  double real() const {
    expect(is_number() && !is_complex(), "a real number");
    return complex().real();
  }
  Complex complex() const {
    if (is_integer()) return static_cast<double>(raw_.as.integer);
    return {expect(is_number(), "a number").as.number[0], is_complex() ? raw_.as.number[1] : 0};
  }
  const std::string& text() const {
    expect(is_text(), "a text");
    return text_;
  }
  Array array() const;
  Record record() const;

  // Borrowed from this value.
  ty_value raw() const { return is_text() ? ty_value{TY_TEXT, {.text = text_.c_str()}} : raw_; }
  // Hands this value's reference to the caller. A text cannot be handed on.
  ty_value give_up() && {
    flow_ = nullptr;
    expect(!is_text(), "a number, an array or a record");
    return std::exchange(raw_, {});
  }

 protected:
  ty_flow* flow() const { return flow_; }
  const ty_value& held() const { return raw_; }

 private:
  const ty_value& expect(bool holds, const char* wanted) const {
    constexpr const char* kinds[] = {"nothing", "an integer", "a real number", "a complex number",
                                     "a text",  "an array",   "a record"};
    if (!holds) throw invalid_input(wanted, " is needed, not ", kinds[raw_.kind]);
    return raw_;
  }

  ty_flow* flow_ = nullptr;  // set when there is a reference to release
  ty_value raw_{};
  std::string text_;
};

// A distributed array. Copies refer to the same tiles.
class Array : public Value {
 public:
  Array() = default;

  const ty_array& info() const { return *held().as.array; }
  Index rows() const { return info().rows; }
  Index cols() const { return info().cols; }
  Index tile_rows() const { return info().tile_rows; }
  Index tile_cols() const { return info().tile_cols; }
  Index tile_height() const { return info().tile_height; }
  Index tile_width() const { return info().tile_width; }
  // Of tile row i and tile column j; the last may be short.
  Index height(Index i) const { return std::min(tile_height(), rows() - i * tile_height()); }
  Index width(Index j) const { return std::min(tile_width(), cols() - j * tile_width()); }
  ElementType type() const { return static_cast<ElementType>(info().type); }
  Structure structure() const { return static_cast<Structure>(info().structure); }
  Distribution distribution() const { return static_cast<Distribution>(info().distribution); }
  bool is_vector() const { return info().dimensions == 1; }
  std::string_view name() const { return info().name; }
  bool stores(Index i, Index j) const {
    return structure() == Structure::full || (structure() == Structure::upper ? i <= j : i >= j);
  }

  // The request for another array like this one. Equal tile indices then share an owner.
  ArraySpec spec() const {
    return {rows(),
            cols(),
            type(),
            tile_height(),
            tile_width(),
            structure(),
            distribution(),
            info().grid_rows,
            info().grid_cols,
            info().dimensions,
            std::string(name()),
            std::to_array(info().extents)};
  }

  // As in NumPy.
  std::vector<Index> shape() const {
    if (info().dimensions > 2) return {info().extents, info().extents + info().dimensions};
    return is_vector() ? std::vector{rows()} : std::vector{rows(), cols()};
  }

  // A tile, or a range of tiles, as the argument of a call.
  ty_tile_range operator()(Index i, Index j) const { return {&info(), i, j, 1, 1}; }
  ty_tile_range operator()(Span i, Index j) const { return (*this)(i, Span{j, j + 1}); }
  ty_tile_range operator()(Index i, Span j) const { return (*this)(Span{i, i + 1}, j); }
  ty_tile_range operator()(Span i, Span j) const {
    return {&info(), i.begin, j.begin, std::max<Index>(i.end - i.begin, 0),
            std::max<Index>(j.end - j.begin, 0)};
  }

  // The same for Flow::call_each.
  RunningTiles operator()(Running i, Running j) const {
    return {(*this)(i.start, j.start), {i.by_i, i.by_j, j.by_i, j.by_j}};
  }
  RunningTiles operator()(Span i, Running j) const { return {(*this)(i, j.start), {0, 0, j.by_i, j.by_j}}; }

 private:
  friend class Value;
  explicit Array(const Value& value) : Value(value) {}
};

// As a routine's parameter: an array that the routine changes in place. A plain Array is only read.
struct InPlace : Array {
  explicit InPlace(Array array) : Array(std::move(array)) {}
};

// Named arrays and scalars that belong together. A cluster can keep one under a name, as it does an array.
class Record : public Value {
 public:
  std::string_view kind() const { return flow()->host->record_kind(held().as.record); }

  Record& set(const std::string& name, const Value& value) {
    const ty_value raw = value.raw();
    detail::check(flow()->host->record_set(flow(), held().as.record, name.c_str(), &raw));
    return *this;
  }

  std::vector<std::pair<std::string, Value>> fields() const {
    std::vector<std::pair<std::string, Value>> all;
    ty_value raw{};
    while (const char* name =
               flow()->host->record_field(held().as.record, static_cast<std::int32_t>(all.size()), &raw)) {
      all.emplace_back(name, share(flow(), raw));
    }
    return all;
  }

  Value operator[](std::string_view name) const {
    std::string known;
    for (auto& [field, value] : fields()) {
      if (field == name) return std::move(value);
      known += (known.empty() ? "" : ", ") + field;
    }
    throw invalid_input("this ", kind(), " result has no field '", name, "': it has ", known);
  }

 private:
  friend class Value;
  explicit Record(const Value& value) : Value(value) {}
};

inline Array Value::array() const {
  expect(is_array(), "an array");
  return Array(*this);
}
inline Record Value::record() const {
  expect(is_record(), "a record");
  return Record(*this);
}

}  // namespace tileyard
