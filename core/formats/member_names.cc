#include "core/formats/member_names.h"

#include <absl/strings/str_join.h>

#include "core/formats/input_file.h"

namespace tileyard {

absl::Status no_such_member(const MatrixPath& path, std::string_view noun, std::vector<std::string> names) {
  if (names.empty()) return bad_file(path.file, " holds no ", noun, ".");
  if (names.size() > kMostNamesListed) {
    names.resize(kMostNamesListed);
    names.emplace_back("...");
  }
  const std::string problem = path.member.empty() ? absl::StrCat("needs the name of a ", noun)
                                                  : absl::StrCat("has no ", noun, " ", path.member);
  return bad_file(path.file, " ", problem, ": it holds ", absl::StrJoin(names, ", "), ". Name one, as in ",
                  path.file, ":", names[0], ".");
}

}  // namespace tileyard
