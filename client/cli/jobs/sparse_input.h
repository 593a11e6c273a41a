// Coordinate files that become sparse matrices in the cluster.
#pragma once

#include <tileyard/v1/workflow.pb.h>

#include "client/cli/transfers/transfer.h"

namespace tileyard {

// The `structure` of a workflow's file that is to stay sparse. The clients deal with it, not the cluster.
inline constexpr const char* kSparse = "sparse";
bool is_sparse_file(const v1::ArraySource& source, const v1::Workflow& workflow);

// --sparse and --dense.
Options sparsity_options();
// Marks the source as sparse, and returns true, if --sparse says so. With `by_size` also if it is a large
// file with few entries and --dense is not given, which it then says on stderr: `method` is what will be
// done.
bool choose_sparse(v1::ArraySource& source, const Arguments& arguments, bool by_size,
                   std::string_view method);

// Sends the file's entries in bounded memory, and keeps the matrix as `output` says. Its type and tile size
// are those of `source`. Throws a Failure that names the file.
v1::Array upload_sparse(Session& session, SourceFile& file, const v1::ArraySource& source,
                        const v1::Workflow& workflow, const v1::Output& output);
// The same under a temporary name. Returns the source that stands for the file in the workflow.
v1::ArraySource stage_sparse(Session& session, SourceFile& file, const v1::ArraySource& source,
                             const v1::Workflow& workflow);

// For a survey: replaces each such file by a step that makes a sparse matrix with as many entries.
void stand_in_for_sparse_files(v1::Workflow& workflow);

}  // namespace tileyard
