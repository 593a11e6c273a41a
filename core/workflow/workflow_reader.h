// Maps a file's tree onto the Workflow message, key by key.
#pragma once

#include <tileyard/v1/workflow.pb.h>

#include "core/workflow/yaml_tree.h"

namespace tileyard::workflow {

// Throws YamlError.
v1::Workflow read_workflow(const YamlNode& root);

}  // namespace tileyard::workflow
