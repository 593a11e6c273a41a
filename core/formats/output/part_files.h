// The hidden file in which an output is written before it gets its name, and how none is left behind.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tileyard {

// What the names of all hidden files beside `output` start with.
std::string hidden_prefix(const std::filesystem::path& output);
// A name in the folder of `output`. No two writers may pass the same `unique`.
std::string part_name(const std::filesystem::path& output, std::string_view unique);

// Call before writing to a part. It counts as in use until the descriptor is closed.
void mark_part_in_use(int descriptor);
// Removes what writers left in the folder of `output` when their machines went down: the parts of this
// output that are not in use, and those of any output that have also lain untouched for a day.
void remove_abandoned_parts(const std::filesystem::path& output);

}  // namespace tileyard
