// What users write for an array: a file, or @name for one that the cluster keeps.
#pragma once

#include <tileyard/v1/workflow.pb.h>

#include <string>

#include "client/cli/syntax/command.h"

namespace tileyard {

inline bool is_kept(const std::string& operand) { return operand.starts_with('@'); }
// Whether a word that could be anything is @name, a file, or a path in a known format.
bool looks_like_operand(const std::string& word);

// A kept array's name, written with or without its "@".
std::string kept_name(const std::string& word);

// Error messages then call the array what the user did.
v1::ArraySource source_of(const std::string& operand);
// Adds the file or the name to `output`.
void send_to(v1::Output& output, const std::string& operand);

Option tile_option();
// --tile, --type, --structure and --distribution.
Options layout_options();
// Puts those that were given into `source`.
void apply_layout_options(const Arguments& arguments, v1::ArraySource& source);

// A text as a literal of the workflow language.
std::string text_literal(const std::string& text);

}  // namespace tileyard
