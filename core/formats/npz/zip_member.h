// Unpacking one member of a zip archive in bounded memory.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "core/disk/descriptor.h"
#include "core/formats/byte_source.h"
#include "core/formats/npz/zip_directory.h"

namespace tileyard {

// The packed bytes start at `data_offset`, and errors call the member `name`. Its checksum is verified in
// finish(), or at the first read that is out of order. For such reads, a compressed member is unpacked into a
// temporary file that has no name.
absl::StatusOr<std::unique_ptr<ByteSource>> open_zip_member(Descriptor archive, const ZipEntry& entry,
                                                            Index data_offset, const std::string& name);

}  // namespace tileyard
