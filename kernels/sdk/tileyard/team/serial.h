// How the arguments and results of remote calls become bytes.
//
// Built in: trivially copyable types other than raw pointers; strings and the standard containers; pair,
// tuple, array, optional and variant; and any nesting of these. A type of your own either lists its fields,
//
//   template <class Archive>
//   void serialize(Archive& archive) { archive(name, weights); }
//
// or specialises Serial with `static void write(Writer&, const T&)` and `static T read(Reader&)`.
#pragma once

#include <tileyard/team/abi.h>
#include <tileyard/types.h>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <variant>
#include <vector>

namespace tileyard {

// As an argument of a remote call, a View or a std::string_view is sent from where it lies, and arrives as a
// view of the message, which lasts until the called function returns.
template <class T>
using View = std::span<const T>;
template <class Range>
View<std::ranges::range_value_t<Range>> make_view(const Range& range) {
  return {std::data(range), std::size(range)};
}

template <class T>
struct Serial {};

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <class... P, template <class...> class Template>
inline constexpr bool is_instance<Template<P...>, Template> = true;

struct AnyArchive {
  template <class... T>
  void operator()(T&... /*fields*/) {}
};
template <class T>
concept CustomSerial = requires { &Serial<T>::read; };
template <class T>
concept ListsFields = requires(T value, AnyArchive archive) { value.serialize(archive); };
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Borrowed = std::ranges::borrowed_range<T> && !std::is_reference_v<T>;

// Whether a value is its bytes.
template <class T>
constexpr bool is_plain() {
  if constexpr (!std::is_trivially_copyable_v<T> || CustomSerial<T> || ListsFields<T> || Borrowed<T>)
    return false;
  else if constexpr (TupleLike<T> && std::ranges::range<T>)
    return is_plain<std::ranges::range_value_t<T>>();
  else
    return !std::is_pointer_v<T> && !TupleLike<T> && !is_instance<T, std::optional> &&
           !is_instance<T, std::variant>;
}
template <class T>
concept PlainRange = std::ranges::contiguous_range<T> && is_plain<std::ranges::range_value_t<T>>() &&
                     alignof(std::ranges::range_value_t<T>) <= 16;

}  // namespace detail

class Writer {
 public:
  template <class... T>
  void operator()(const T&... values) {
    (write(values), ...);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (detail::is_plain<T>()) {
      append(&value, sizeof value);
    } else if constexpr (detail::CustomSerial<T>) {
      Serial<T>::write(*this, value);
    } else if constexpr (detail::ListsFields<T>) {
      const_cast<T&>(value).serialize(*this);
    } else if constexpr (detail::TupleLike<T>) {
      std::apply([&](const auto&... fields) { (write(fields), ...); }, value);
    } else if constexpr (detail::is_instance<T, std::optional>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (detail::is_instance<T, std::variant>) {
      write(value.index());
      std::visit([&](const auto& held) { write(held); }, value);
    } else if constexpr (detail::PlainRange<T>) {
      append(std::data(value), begin_elements(value));
    } else {
      static_assert(std::ranges::range<T>, "this type cannot be sent: see tileyard/team/serial.h");
      write(static_cast<std::size_t>(std::ranges::distance(value)));
      for (const std::ranges::range_value_t<T>& element : value) write(element);
    }
  }

  // As `write`, but the elements of a long range stay where they are, and must last until they are sent.
  template <class T>
  void lend(const T& value) {
    if constexpr (detail::PlainRange<T> && !detail::TupleLike<T> && !detail::CustomSerial<T> &&
                  !detail::ListsFields<T> && !detail::is_plain<T>()) {
      const std::size_t bytes = begin_elements(value);
      if (bytes < kWorthLending) return append(std::data(value), bytes);
      lent_.push_back({bytes_.size(), {std::data(value), static_cast<Index>(bytes)}});
      size_ += bytes;
    } else {
      write(value);
    }
  }

  // All that was written, in order. They last until the next change.
  std::span<const ty_bytes> parts() {
    parts_.clear();
    std::size_t from = 0;
    for (const auto& [position, part] : lent_) {
      parts_.push_back({bytes_.data() + from, static_cast<Index>(position - from)});
      parts_.push_back(part);
      from = position;
    }
    parts_.push_back({bytes_.data() + from, static_cast<Index>(bytes_.size() - from)});
    return parts_;
  }
  void clear() { bytes_.clear(), lent_.clear(), size_ = 0; }

 private:
  static constexpr std::size_t kWorthLending = 1024;

  void append(const void* data, std::size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
    size_ += size;
  }
  // Writes the count, aligns what follows, and gives the size of the elements.
  template <class T>
  std::size_t begin_elements(const T& range) {
    using Element = std::ranges::range_value_t<T>;
    constexpr std::array<char, 16> zeros{};
    write(static_cast<std::size_t>(std::size(range)));
    append(zeros.data(), -size_ % alignof(Element));
    return std::size(range) * sizeof(Element);
  }

  std::string bytes_;
  std::vector<std::pair<std::size_t, ty_bytes>> lent_;
  std::vector<ty_bytes> parts_;
  std::size_t size_ = 0;
};

// Throws if it runs past the end of its bytes, which are aligned to 16.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    ((values = read<T>()), ...);
  }

  template <class Wanted, class T = std::remove_const_t<Wanted>>
  T read() {
    if constexpr (detail::is_plain<T>()) {
      std::array<std::byte, sizeof(T)> raw;
      std::memcpy(raw.data(), take(1, sizeof(T)), sizeof(T));
      return std::bit_cast<T>(raw);
    } else if constexpr (detail::CustomSerial<T>) {
      return Serial<T>::read(*this);
    } else if constexpr (detail::ListsFields<T>) {
      T value{};
      value.serialize(*this);
      return value;
    } else if constexpr (detail::TupleLike<T>) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return T{read<std::tuple_element_t<I, T>>()...};
      }(std::make_index_sequence<std::tuple_size_v<T>>{});
    } else if constexpr (detail::is_instance<T, std::optional>) {
      return read<bool>() ? T(std::in_place, read<typename T::value_type>()) : T();
    } else if constexpr (detail::is_instance<T, std::variant>) {
      return read_alternative<T>(read<std::size_t>());
    } else if constexpr (detail::PlainRange<T>) {
      using Element = std::ranges::range_value_t<T>;
      const auto count = read<std::size_t>();
      take(-position_ % alignof(Element), 1);
      const auto* first = reinterpret_cast<const Element*>(take(count, sizeof(Element)));
      return T(first, first + count);
    } else {
      static_assert(!detail::Borrowed<T>, "a view needs trivially copyable elements");
      using Element = std::ranges::range_value_t<T>;
      T range;
      auto count = read<std::size_t>();
      if constexpr (requires { range.before_begin(); }) {
        for (auto last = range.before_begin(); count > 0; --count)
          last = range.insert_after(last, read<Element>());
      } else {
        for (; count > 0; --count) range.insert(range.end(), read<Element>());
      }
      return range;
    }
  }

 private:
  static Error mismatch() {
    return invalid_input("a remote call reads more than was written: a type's serialisation does not agree");
  }
  const std::byte* take(std::size_t count, std::size_t size) {
    if (count > (bytes_.size() - position_) / size) throw mismatch();
    return bytes_.data() + std::exchange(position_, position_ + count * size);
  }
  template <class T, std::size_t I = 0>
  T read_alternative(std::size_t index) {
    if constexpr (I == std::variant_size_v<T>)
      throw mismatch();
    else if (index == I)
      return T(std::in_place_index<I>, read<std::variant_alternative_t<I, T>>());
    else
      return read_alternative<T, I + 1>(index);
  }

  std::span<const std::byte> bytes_;
  std::size_t position_ = 0;
};

}  // namespace tileyard
