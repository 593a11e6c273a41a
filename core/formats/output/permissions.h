// Who may read and write an output. Where a file system has no permissions, these functions do nothing.
#pragma once

#include <filesystem>

namespace tileyard {

// In this parameter of a workflow, a client tells the agents its umask, in octal.
inline constexpr const char* kUmaskParameter = "workflow_umask";

// Gives the open file the mode and the access control list of `old`, and its group and owner if this user
// may. False if there is no such file.
bool copy_permissions(const std::filesystem::path& old, int descriptor);

// Whether new files in the folder get their permissions from its default list, whatever the umask is.
bool has_default_permissions(const std::filesystem::path& folder);

}  // namespace tileyard
