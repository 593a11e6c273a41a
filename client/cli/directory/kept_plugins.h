// A cluster directory keeps a copy of each plugin, as plugins/SHA-256/NAME, so that work which is taken up
// again runs the code that began it, whatever has become of the plugin's file.
#pragma once

#include "client/cli/directory/kept_work.h"
#include "client/cli/directory/launch_options.h"

namespace tileyard {

// Copies the plugins of a cluster that is about to start, and deletes the copies that neither it nor the
// directory's work needs. Throws a Failure.
void keep_plugins(const ClusterLocation& location, const std::vector<std::string>& plugins);

// Has the agents load the builds that `work` needs, in place of other builds of those names. The options'
// `words` stay as they are, so a restart loads the user's files.
void use_kept_plugins(const ClusterLocation& location, const internal::KeptWork& work,
                      LaunchOptions& options);

}  // namespace tileyard
