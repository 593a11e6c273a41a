#include "client/cli/transfers/operand.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <tileyard/types.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/terminal/failure.h"
#include "core/formats/matrix_path.h"
#include "core/utf8.h"

namespace tileyard {

bool looks_like_operand(const std::string& word) {
  std::error_code ignored;
  return is_kept(word) || MatrixPath::parse(word).format != FileFormat::unknown ||
         std::filesystem::is_regular_file(word, ignored);
}

std::string kept_name(const std::string& word) {
  std::string name = word.substr(is_kept(word) ? 1 : 0);
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; };
  if (name.empty() || !std::ranges::all_of(name, allowed)) {
    throw bad_input("'", word, "' is not the name of an array: use letters, digits, '_' and '-'");
  }
  return name;
}

v1::ArraySource source_of(const std::string& operand) {
  v1::ArraySource source;
  source.set_label(valid_utf8(operand));
  if (is_kept(operand)) {
    source.set_use(kept_name(operand));
  } else {
    source.set_file(operand);
  }
  return source;
}

void send_to(v1::Output& output, const std::string& operand) {
  if (is_kept(operand)) {
    output.set_keep(kept_name(operand));
  } else {
    output.set_file(operand);
  }
}

Option tile_option() { return {"--tile", "B", "Rows and columns in a tile. Default: chosen by the shape."}; }

Options layout_options() {
  return {tile_option(),
          {"--type", "TYPE", "float32/64, complex64/128, int8/16/32/64, uint8/16 or bool."},
          {"--structure", "S", "full, or one triangle stored: lower, upper or symmetric."},
          {"--distribution", "D", "block_cyclic, row_cyclic, column_cyclic, blocks, single or replicated."}};
}

void apply_layout_options(const Arguments& arguments, v1::ArraySource& source) {
  if (const auto tile = arguments.integer("--tile", 1)) source.set_tile(absl::StrCat(*tile));
  std::vector<std::string> types;
  for (int type = TY_FLOAT32; type <= static_cast<int>(kLastElementType); ++type)
    types.emplace_back(name_of(static_cast<ElementType>(type)));
  source.set_type(arguments.choice("--type", types));
  source.set_structure(arguments.choice("--structure", {"full", "lower", "upper", "symmetric"}));
  source.set_distribution(arguments.choice(
      "--distribution", {"block_cyclic", "row_cyclic", "column_cyclic", "blocks", "single", "replicated"}));
}

std::string text_literal(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(valid_utf8(text), {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

}  // namespace tileyard
