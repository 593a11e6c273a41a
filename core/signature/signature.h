// What a kernel or a routine takes, parsed from the text that tileyard/abi.h describes.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tileyard {

struct Parameter {
  enum class Kind : std::uint8_t {
    tile,
    tiles,
    array,
    record,
    any,
    integer,
    real,
    complex,
    boolean,
    text,
    choice
  };

  std::string name;
  Kind kind = Kind::any;
  bool written = false;              // inout or out
  bool blank = false;                // out
  bool generic = false;              // <T>
  bool takes_narrow = true;          // false in a plugin whose SDK had no narrow types
  std::optional<ElementType> type;   // <float64>
  std::vector<std::string> choices;  // also of a bool: false, true
  std::optional<std::string> default_text;
  ty_value default_value{};  // see fallback()

  bool takes_tiles() const { return kind == Kind::tile || kind == Kind::tiles; }
  // The default, which for a text points into this parameter. TY_NONE if there is none.
  ty_value fallback() const;
  // Turns `value` into exactly this parameter's kind: TY_NONE into the default, an integer into a real, a
  // choice's name into its position. False if that cannot be done; `complaint` then says why.
  bool coerce(ty_value& value) const;
  std::string complaint(const ty_value& value) const;
};

struct Signature {
  enum class Result : std::uint8_t { none, array, record, number, any };
  static constexpr std::size_t kMaxParameters = 32;

  static absl::StatusOr<Signature> parse(std::string_view text, bool routine);

  // For each of `names`, the position of its parameter; an empty name is a positional argument. Refuses
  // unknown and repeated names, too many arguments, and a parameter left without a value.
  absl::StatusOr<std::vector<int>> bind(const std::vector<std::string_view>& names) const;
  // The position of the parameter with this name, or -1.
  int find(std::string_view parameter) const;
  // In the form that `parse` reads.
  std::string text() const;

  std::string name;
  bool routine = false;
  std::vector<Parameter> parameters;
  Result result = Result::none;
};

}  // namespace tileyard
