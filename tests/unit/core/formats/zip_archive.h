// Zip archives for the tests of .npz files.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tileyard {

struct ZipStyle {
  bool deflated = false;
  bool zip64 = false;
};

inline constexpr ZipStyle kZipStyles[] = {{false, false}, {false, true}, {true, false}, {true, true}};

// Each member is a name and its bytes.
std::string zip_archive(const std::vector<std::pair<std::string, std::string>>& members, ZipStyle style = {});

}  // namespace tileyard
