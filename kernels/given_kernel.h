// How a built-in routine names a kernel that its caller chose, as `stencil` does.
#pragma once

#include <string>
#include <string_view>

namespace tileyard {

inline constexpr char kGivenKernelMark = '*';

// A name for Kernel that means what `name` means in a workflow, where a plugin's kernel hides a built-in one.
// To a built-in routine, the plain name means the built-in one.
inline std::string given_kernel(std::string_view name) { return kGivenKernelMark + std::string(name); }

}  // namespace tileyard
